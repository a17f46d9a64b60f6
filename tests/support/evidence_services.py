"""Scripts for `web_server` that follow the contracts of the remote sources of evidence."""

from base64 import b64decode

from tests.support.chat_server import Reply

KEY = "a-key-that-must-stay-secret"


def searxng(results, per_page=2, unresponsive=()):
    def script(request):
        if request.path != "/search":
            return Reply(b"Not found", 404)
        if request.query.get("format") != "json":
            return Reply(b"<html></html>")
        if "!!" in request.query["q"].split():
            return Reply(b"", 302, {"Location": "/elsewhere"})
        end = int(request.query.get("pageno", 1)) * per_page
        page = results[end - per_page : end]
        return Reply({"results": page, "unresponsive_engines": unresponsive})

    return script


def _keyed(script):
    def checked(request):
        if (key := request.headers.get("x-goog-api-key")) != KEY:
            return Reply({"error": {"code": 400, "message": f"API key {key} not valid"}}, 400)
        return script(request)

    return checked


def fact_check(claims, per_page=2):
    def script(request):
        start = int(request.query.get("pageToken", "t0")[1:])
        end = start + min(per_page, int(request.query.get("pageSize", 10)))
        body = {"claims": claims[start:end], "nextPageToken": end < len(claims) and f"t{end}"}
        return Reply({name: value for name, value in body.items() if value})

    return _keyed(script)


def vision(responses):
    """`responses` maps an image's bytes to what is said of it."""

    def script(request):
        asked = request.body["requests"]
        if any(each["features"][0]["type"] != "WEB_DETECTION" for each in asked):
            return Reply({"responses": [{} for _ in asked]})
        images = [b64decode(each["image"]["content"]) for each in asked]
        return Reply({"responses": [responses.get(image, {}) for image in images]})

    return _keyed(script)


def entity(label, language="en", **fields):
    return {"labels": {language: {"language": language, "value": label}}} | fields


def snak(datatype, value):
    return {"snaktype": "value", "datatype": datatype, "datavalue": {"value": value}}


def statement(datatype, value, rank="normal", **qualifiers):
    return {"rank": rank, "mainsnak": snak(datatype, value), "qualifiers": qualifiers}


def wikidata(entities):
    def search(query):
        found = [
            {"id": key, "label": label["value"], "match": {"type": "label", "text": label["value"]}}
            for key, each in entities.items()
            for label in each["labels"].values()
            if label["value"].lower().startswith(query["search"].lower())
        ]
        start = int(query.get("continue", 0))
        end = start + int(query.get("limit", 7))
        return {"search": found[start:end]} | ({"search-continue": end} if found[end:] else {})

    def one(key, query):
        if key not in entities:
            return {"id": key, "missing": ""}
        wanted = query["languages"].split("|")
        labels = {code: term for code, term in entities[key]["labels"].items() if code in wanted}
        whole = entities[key] | {"labels": labels}
        return {name: whole[name] for name in query["props"].split("|") if name in whole}

    def script(request):
        if "(" not in request.headers["user-agent"]:
            return Reply(b"Please set a user agent", 403)
        if request.query["action"] == "wbsearchentities":
            return Reply(search(request.query))
        ids = request.query["ids"].split("|")
        if len(ids) > 50 or not all(key[1:].isdigit() for key in ids):
            return Reply({"error": {"code": "no-such-entity", "info": "Bad ids"}})
        return Reply({"entities": {key: one(key, request.query) for key in ids}})

    return script
