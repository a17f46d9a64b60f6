"""Who answers for a link: the holder of its domain, or a tenant on a host that many share."""

import re
from functools import cache, lru_cache

from msgspec import Struct
from publicsuffixlist import PublicSuffixList

from pamas.state.reading.contacts import phone_owner
from pamas.state.reading.dictionary import is_common

# The Public Suffix List has most hosts that give each tenant a subdomain. These it lacks.
_BLOG_HOSTS = """000webhostapp.com bandcamp.com beehiiv.com blogfa.com bsky.social business.site
    deviantart.com fc2.com forumotion.com ghost.io glitch.me godaddysites.com gumroad.com
    hashnode.dev hatenablog.com hubpages.com itch.io jimdo.com jimdofree.com jimdosite.com
    livejournal.com mailchimpsites.com medium.com micro.blog mihanblog.com mystrikingly.com narod.ru
    neocities.org odoo.com over-blog.com posterous.com sharepoint.com site123.me squarespace.com
    strikingly.com substack.com surge.sh systeme.io tilda.ws tistory.com tripod.com tumblr.com
    typeform.com typepad.com ucoz.com ucoz.ru webnode.com webnode.page webs.com weebly.com
    weeblysite.com wix.com wordpress.com yolasite.com"""
_BY_SUBDOMAIN = frozenset(_BLOG_HOSTS.split())
_SHORTENERS = """1drv.ms a.co adf.ly adfoc.us aka.ms amzn.to apple.co b23.tv bit.do bit.ly bitly.com
    bitly.ws bl.ink budurl.com buff.ly clck.ru cli.gs cutt.ly cutt.us dlvr.it fb.me fb.watch ff.im
    geni.us goo.gl goo.su ift.tt is.gd j.mp lnkd.in migre.me ouo.io ow.ly ping.fm post.ly qrco.de
    rb.gy rebrand.ly s.id shope.ee short.gy short.io short.link shorte.st shorten.tv shorturl.asia
    shorturl.at shorturl.com shrtco.de snip.ly snipurl.com su.pr surl.li t.cn t.co t.ly tiny.cc
    tiny.one tinylink.net tinyurl.com tr.ee tr.im trib.al twurl.nl u.to url.cn urlz.fr v.gd vk.cc
    wp.me youtu.be"""
_MESSENGERS = """cash.app discord.com discord.gg discordapp.com groupme.com kakao.com kik.me lin.ee
    line.me m.me matrix.to messenger.com paypal.me qq.com signal.group signal.me skype.com
    snapchat.com t.me telegram.dog telegram.me threema.id venmo.com viber.com wa.link wa.me
    whatsapp.com zalo.me zoom.us"""
_PLATFORMS = """about.me allmylinks.com amazon.com ameblo.jp apple.com archive.org beacons.ai
    bio.link bitbucket.org box.com bsky.app buymeacoffee.com calendly.com campsite.bio canva.com
    change.org codeberg.org dailymotion.com dev.to dropbox.com ebay.com etsy.com eventbrite.com
    facebook.com fansly.com fb.com fiverr.com flickr.com forms.gle github.com githubusercontent.com
    gitlab.com gofundme.com google.com heylink.me href.li huggingface.co ibb.co
    imgur.com indiegogo.com instagram.com ipfs.io jotform.com justpaste.it kick.com kickstarter.com
    ko-fi.com linkedin.com linkr.bio linktr.ee lnk.bio lynk.id mediafire.com medium.com mega.nz
    msha.ke myspace.com naver.com notion.so odysee.com office.com ok.ru onlyfans.com outlook.com
    pastebin.com patreon.com paypal.com pinterest.com plurk.com quora.com redd.it reddit.com
    rentry.co rumble.com solo.to soundcloud.com sourceforge.net spotify.com steamcommunity.com
    substack.com taplink.cc telegra.ph teletype.in threads.com threads.net tiktok.com tumblr.com
    twitch.tv twitpic.com twitter.com vimeo.com vk.com wattpad.com we.tl weibo.com wetransfer.com
    x.com yfrog.com youtube.com"""
_BY_PATH = frozenset(f"{_SHORTENERS} {_MESSENGERS} {_PLATFORMS}".split())
_IN_A_COUNTRY = r"\.(?:com?\.[a-z]{2}|at|be|ca|ch|de|es|fr|ie|in|it|jp|mx|nl|pl|pt|ru|se|sg)"
_IS_A_NATIONAL_BLOG = re.compile(f"blogspot{_IN_A_COUNTRY}").fullmatch
_IS_A_PLATFORM = re.compile(rf"(?:google|amazon|ebay){_IN_A_COUNTRY}|.*\.googleapis\.com").fullmatch
_TELEGRAM = ("t.me", "telegram.me", "telegram.dog")
_WHATSAPP = ("wa.me", "whatsapp.com")
_BY_CONTACT = frozenset(_TELEGRAM + _WHATSAPP)
# Steps of a path that come before the tenant's name. So does a common word.
_GENERIC_STEP = re.compile(
    r"""[a-z]{0,2} | \w+\.php | intl-\w+ | [a-z]{2}-[a-z]{2} | apps? | channels? | documents?
    | embed | episode | folders? | hashtag | invite | ipfs | ipns | itm | joinchat | marketplace
    | playlist | presentation | reels? | scl | shorts | spreadsheets | users?""",
    re.VERBOSE,
).fullmatch
_MOST_STEPS = 12
_NAMING_FIELD = re.compile(r"(?:^|&)(?:v|id|phone|list|q|__biz)=([^&]++)")
# What an unlisted shortener's link looks like, and a member's page on any server.
_SHORT_HOST = re.compile(r"[a-z0-9]{1,4}\.[a-z]{2}$|.*(?:short|tiny|link|lnk|url|\.bio$)").match
_ONE_STEP = re.compile(r"/[\w-]{4,20}").fullmatch
_CODE = re.compile(
    r"/(?=.*[a-zA-Z])(?=.*\d\D|.*[a-z][A-Z].*[A-Z]|.*[A-Z]\d)[a-zA-Z0-9]++"
).fullmatch
_MEMBER = re.compile(r"/[@~][^/?]++")
_IP_ADDRESS = re.compile(r"[\d.]++|\[.++")


class Owner(Struct, gc=False):
    # Empty for the front page of a shared host, which is nobody's.
    name: str
    # The part of the address that its owner chose.
    chosen: str
    # The whole site, if it is only a guess that this is shared.
    site: str = ""


def owner_of(host: str, path: str) -> Owner:
    """
    >>> owner_of("news.bbc.co.uk", "/a"), owner_of("ann.github.io", "/a").name
    (Owner(name='bbc.co.uk', chosen='news.bbc/a', site=''), 'ann.github.io')
    >>> owner_of("m.youtube.com", "/watch?t=3&v=Ab1").name, owner_of("t.me", "/Ann/7").name
    ('youtube.com/watch/ab1', '@ann')
    """
    site, chosen, is_shared = _site_of(host)
    if site in _TELEGRAM and host != site:
        return Owner(f"@{chosen.partition('.')[0]}", chosen)
    if is_shared and path[1:].isalnum() and site not in _BY_CONTACT:
        return Owner(site + path.lower(), path[1:])  # the commonest kind, at once
    if is_shared:
        return _tenant(site, path)
    if member := _MEMBER.match(path):
        return Owner(site + member[0].lower(), path[1:], site)
    if _ONE_STEP(path) and (_SHORT_HOST(host) or _CODE(path)):
        return Owner(site + path.lower(), path[1:], site)
    return Owner(site, chosen + path)


def is_shared(host: str) -> bool:
    return _site_of(host)[2]


def is_site(owner: str) -> bool:
    """Rather than a contact, or a tenant that goes by the path."""
    return "/" not in owner and "@" not in owner and owner[0] not in "+$"


def _tenant(site: str, path: str) -> Owner:
    route, _, query = path.partition("?")
    steps, place = route.split("/", _MOST_STEPS)[1:], 0
    is_by_handle = site in _TELEGRAM
    while place + 1 < len(steps) and _is_generic(steps[place].lower(), is_by_handle):
        place += 1
    name, chosen = "".join(steps[place : place + 1]).lower(), "/".join(steps[place:])
    # A last step that is generic, such as "watch", leaves it to the query.
    if query and _is_generic(name, is_by_handle) and (field := _NAMING_FIELD.search(query)):
        name, chosen, place = field[1].lower(), field[1], place + 1
    elif query and (not name or name.endswith(".php")):
        name, chosen, place = query.lower(), query, place + 1
    if is_by_handle and name.isidentifier() and "joinchat" not in steps:
        return Owner(f"@{name}", chosen)
    if site in _WHATSAPP and name.lstrip("+").isdigit():
        return Owner(phone_owner(name), chosen)
    return Owner("/".join([site, *steps[:place], name]).lower() if name else "", chosen)


def _is_generic(step: str, is_by_handle: bool) -> bool:
    return bool(_GENERIC_STEP(step)) or (not is_by_handle and is_common(step))


@lru_cache(maxsize=4096)
def is_top_level(label: str) -> bool:
    """The last three are never registered, but people write them."""
    is_listed = _suffixes().publicsuffix(label, accept_unknown=False) is not None
    return is_listed or label in ("example", "invalid", "test")


@lru_cache(maxsize=4096)
def _site_of(host: str) -> tuple[str, str, bool]:
    """Its owner's domain, its labels up to the owner's, and whether tenants go by the path."""
    if _IP_ADDRESS.fullmatch(host):
        return host, host, False
    if (site := _suffixes().privatesuffix(host)) is None:
        return host, "", True
    inner = host.removesuffix(site).split(".")[-2:-1]
    if inner and inner[0] != "m" and (site in _BY_SUBDOMAIN or _IS_A_NATIONAL_BLOG(site)):
        site = f"{inner[0]}.{site}"
    is_shared = site in _BY_PATH or bool(_IS_A_PLATFORM(site))
    return site, host.removesuffix(site[site.index(".") :]), is_shared


@cache
def _suffixes() -> PublicSuffixList:
    """The copy that comes with the package. Nothing is fetched."""
    return PublicSuffixList()
