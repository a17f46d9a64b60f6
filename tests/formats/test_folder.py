"""A state folder that any release wrote must open, whole, in this one."""

import pytest

from pamas import Delete, Edit, Label, PamasError, Post
from tests.formats import internals
from tests.formats.recordings import (
    Site,
    assert_kept,
    events_from,
    judge,
    read_state,
    recording,
    releases_with,
)
from tests.support.chat_server import chat_server
from tests.support.reviews import review_section
from tests.support.stored import holding, profiles


@pytest.fixture(params=releases_with("folder"))
def recorded(request):
    return recording(request.param, "folder")


@pytest.fixture
def site(recorded, tmp_path):
    return Site(tmp_path, recorded["config"], recorded["entries"])


def outcomes(verdicts):
    return [(each["post_id"], each["cause"], each["action"]) for each in verdicts]


def members(recorded, name):
    campaign_id = recorded["posts"][f"{name}-9"]["campaign_id"]
    return campaign_id, {k for k, x in recorded["posts"].items() if x["campaign_id"] == campaign_id}


def sources_of(site):
    [listed] = site.pamas("labels", "sources", "--json")
    return {each["source"]: each for each in listed}


def test_every_entry_of_every_table_is_kept_and_decodes(recorded, site):
    def keys_of(table):
        is_profile = table in internals.SUBJECTS
        return profiles(table, entries) if is_profile else dict(table.among(entries))

    site.freeze().run(Post("new"))
    entries, tables = read_state(site.state), internals.tables().values()
    decoded = {x.prefix + key.encode() for x in tables for key in keys_of(x)}
    assert not {key for key in recorded["entries"] if key[:1].isupper()} - decoded


@pytest.mark.parametrize("table", [internals.EXAMPLES, internals.SAMPLES], ids=["E", "N"])
def test_the_trainer_can_read_the_features_of_its_examples_and_samples(recorded, site, table):
    site.freeze().run()
    stored = [each for _, each in table.among(read_state(site.state))]
    count = sum(key.startswith(table.prefix) for key in recorded["entries"])
    assert len(internals.features_of(stored)) == count > 100


@pytest.mark.parametrize("is_used", [False, True], ids=["at once", "after more work"])
def test_every_post_is_explained_as_it_was(recorded, site, is_used):
    if is_used:
        site.run(*events_from(recorded["probes"]))
    assert_kept(recorded["posts"], site.explain(recorded["posts"]))


def test_the_explain_command_gives_a_reviews_transcript(recorded, site):
    [post_report] = site.pamas("explain", "reviewed-0", "--json")
    assert post_report["review"]["transcript"]
    assert_kept(recorded["posts"]["reviewed-0"], post_report)


def test_new_posts_meet_the_same_profiles_and_model(recorded, site):
    site.freeze().run(*events_from(recorded["probes"]))
    assert_kept(recorded["judged_in_place"], site.explain(recorded["judged_in_place"]))


def test_a_run_that_is_repeated_is_recognised(recorded, site):
    verdicts, events = [], events_from(recorded["last_run"])
    with site.engine() as engine:
        engine.resume([[*events, Post("next")]], verdicts.extend)
        assert engine.counts["event", "already_done"] == len(events)
    assert [each["post_id"] for each in verdicts] == ["next"]


def test_a_stored_post_that_is_sent_again_is_dropped(site):
    assert site.run(Post("review-5", text="Again"), Post("erased", text="Again")) == []


def test_what_came_before_its_post_is_applied(site):
    posts = [Post("early"), Post("edited-early", text="Old"), Post("deleted-early")]
    site.run(*posts, Post("aliased", alias="8"))
    early, edited, *gone = site.explain([post.id for post in posts] + ["aliased"]).values()
    assert_kept([{"label": "deceptive", "source": "queue"}], early["labels"])
    assert edited["post"]["text"] == "Words that came first"
    assert [each["deleted"] for each in gone] == [True, True]


def test_stored_posts_can_be_relabelled_and_deleted(recorded, site):
    verdicts = site.run(
        Label("disputed", None, "appeals"),
        Label("regular-0", None, "appeals"),
        Delete("7", by_alias=True),
    )
    assert outcomes(verdicts) == [
        ("disputed", "label", "flag"),
        ("regular-0", "label", "flag"),
        ("named", "delete", "retract"),
    ]
    for verdict in verdicts:
        assert verdict["revision"] == len(recorded["posts"][verdict["post_id"]]["revisions"])
    assert recorded["posts"]["regular-0"]["scoring"]["explanation"] in verdicts[1]["explanation"]


def test_an_edit_of_a_stored_post_keeps_its_history(recorded, site):
    site.run(Edit(Post("regular-2", text="Other words, at https://walks.example/strap"), 1e9))
    now, then = site.explain(["regular-2"])["regular-2"], recorded["posts"]["regular-2"]
    assert now["revisions"][-1]["cause"] == "edit"
    for name in ("author_posts", "gap", "item_posts", "link_repeats", "followers"):
        assert now["features"][name] == then["features"][name]


def test_the_sources_of_labels_keep_their_records(recorded, site):
    assert_kept({each["source"]: each for each in recorded["sources"]}, sources_of(site))


def test_a_revoked_source_stays_revoked_until_it_is_allowed(site):
    label = Label("withdrawn", "deceptive", "troll")
    assert site.run(label) == []
    site.pamas("labels", "allow", "troll")
    assert outcomes(site.run(label)) == [("withdrawn", "label", "flag")]


@pytest.mark.parametrize("source", ["queue", "bot", "appeals"])
def test_a_source_can_be_revoked(recorded, site, source):
    site.pamas("labels", "revoke", source)
    expected = {
        post_id: {"labels": [each for each in post_report["labels"] if each["source"] != source]}
        for post_id, post_report in recorded["posts"].items()
    }
    assert_kept(expected, site.explain(expected))
    assert_kept({"learned": 0, "revoked": True}, sources_of(site)[source])
    [versions] = site.pamas("model", "list", "--json")
    assert versions[-1]["version"] > recorded["versions"][-1]["version"]


def test_examples_that_waited_are_learned(recorded, site):
    with site.engine() as engine:
        engine.release()
    [versions] = site.pamas("model", "list", "--json")
    assert versions[-1]["labels"] > recorded["versions"][-1]["labels"]


def test_lessons_that_waited_reach_their_authors(recorded, site):
    labelled = recorded["posts"][recorded["last_run"][-1]["post_id"]]
    with site.engine() as engine:
        engine.release()
    site.run(Post("next", labelled["post"]["author_id"]))
    name = f"author_labels_{labelled['label']}"
    assert site.explain(["next"])["next"]["features"][name] > labelled["features"].get(name, 0)


@pytest.mark.parametrize("post_id", ["private", "reviewed-0", "waiting-2", "plot-9"])
def test_an_erasure_leaves_nothing_of_the_author(recorded, site, post_id):
    author = recorded["posts"][post_id]["post"]["author_id"]
    assert (post_id, "erase", "retract") in outcomes(site.pamas("erase", author))
    with pytest.raises(PamasError, match="was erased"):
        site.explain([post_id])
    entries = read_state(site.state).items()
    assert not holding(author.encode(), entries)


def test_campaigns_are_listed_as_they_were(recorded, site):
    assert_kept(recorded["campaigns"], site.pamas("campaigns", "--all", "--json"))


@pytest.mark.parametrize("name", ["plot", "rumour", "meme"])
def test_a_campaign_can_be_cleared(recorded, site, name):
    campaign_id, posts = members(recorded, name)
    verdicts = site.pamas("campaigns", "label", campaign_id, "truthful", "--source", "desk")
    # What the label teaches may revise other campaigns too.
    own = outcomes(each for each in verdicts if each["campaign_id"] == campaign_id)
    assert sorted(own) == [(each, "campaign", "retract") for each in sorted(posts)]
    [shown] = site.pamas("campaigns", "show", campaign_id, "--json")
    assert shown["status"] == "truthful"


def test_a_campaigns_label_goes_with_its_source(recorded, site):
    site.pamas("labels", "revoke", "desk")
    [shown] = site.pamas("campaigns", "show", members(recorded, "plot")[0], "--json")
    assert shown["status"] == "suspected"


@pytest.mark.parametrize("name", ["plot", "rumour", "meme"])
def test_a_new_post_joins_a_stored_campaign(recorded, site, name):
    like = recorded["posts"][f"{name}-9"]
    post = like["post"] | {"type": "post", "id": "late", "author_id": "latecomer"}
    site.run(*events_from([post | {"text": None if name == "meme" else f"{post['text']} now"}]))
    assert site.explain(["late"])["late"]["campaign_id"] == like["campaign_id"]


def test_every_version_is_listed_and_can_be_exported(recorded, site):
    [versions] = site.freeze().pamas("model", "list", "--json")
    assert_kept(recorded["versions"], versions[: len(recorded["versions"])])
    for listed, judged in zip(recorded["versions"], recorded["judged_by_version"], strict=True):
        file = site.export("--version", listed["version"])
        assert_kept(judged, judge(file, recorded["config"], recorded["probes"]), 2e-4)


def test_every_version_can_be_rolled_back_to(recorded, tmp_path):
    for listed, judged in zip(recorded["versions"], recorded["judged_by_version"], strict=True):
        site = Site(tmp_path / str(listed["version"]), recorded["config"], recorded["entries"])
        site.freeze().pamas("model", "rollback", listed["version"])
        assert_kept(judged, judge(site.export(), recorded["config"], recorded["probes"]), 2e-4)


def test_a_refit_starts_from_the_imported_model(recorded, site):
    for source in ("queue", "bot", "appeals"):
        site.pamas("labels", "revoke", source)
    site.run(Label("named", None))
    with site.engine() as engine:
        engine.release()
    [versions] = site.pamas("model", "list", "--json")
    [imported] = [each for each in recorded["versions"] if each["cause"] == "import"]
    assert versions[-1]["labels"] == imported["labels"]


def test_the_reviewers_budget_stays_spent(recorded, site):
    with site.configure(review_section("http://127.0.0.1/v1")).engine() as engine:
        assert list(engine.review_state.left(2e9)) == recorded["budget_left"]


def test_reviewers_go_on_with_their_queue_findings_and_notes(recorded, site):
    copy = recorded["posts"]["reviewed-3"]["post"] | {"type": "post", "id": "copy"}
    with chat_server() as server:
        verdicts = site.review_at(server.url).review(*events_from([copy]))
    reviews = {each["post_id"]: each["review"] for each in verdicts if each["cause"] == "review"}
    assert reviews.keys() == {"copy", *(f"waiting-{n}" for n in range(4))}
    assert reviews["copy"]["copy_of"] == "reviewed-3"
    prompts = [each.system + each.user for each in server.requests]
    assert not any(copy["text"] in each for each in prompts)
    assert any(recorded["note"] in each for each in prompts)
    # The lesson that waited is about this post, which the reviewer got wrong.
    assert any(recorded["posts"]["reviewed-2"]["post"]["text"] in each for each in prompts)
