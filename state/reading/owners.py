"""Who answers for a link: the holder of its domain, or a tenant on a host that many share."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from publicsuffixlist import PublicSuffixList

from pamas.state.reading.contacts import phone_owner

# The Public Suffix List has most hosts that give each tenant a subdomain. These it lacks.
_BLOG_HOSTS = """000webhostapp.com bandcamp.com beehiiv.com bsky.social business.site deviantart.com
    forumotion.com ghost.io glitch.me godaddysites.com gumroad.com hashnode.dev hatenablog.com
    hubpages.com itch.io jimdo.com jimdofree.com jimdosite.com livejournal.com mailchimpsites.com
    medium.com micro.blog mystrikingly.com narod.ru neocities.org over-blog.com posterous.com
    site123.me squarespace.com strikingly.com substack.com surge.sh tilda.ws tistory.com tripod.com
    tumblr.com typeform.com typepad.com ucoz.com ucoz.ru webnode.com webnode.page webs.com
    weebly.com weeblysite.com wix.com wordpress.com yolasite.com"""
_BY_SUBDOMAIN = frozenset(_BLOG_HOSTS.split())
_SHORTENERS = """a.co adf.ly adfoc.us aka.ms amzn.to apple.co b23.tv bit.do bit.ly bitly.com
    bitly.ws bl.ink budurl.com buff.ly clck.ru cli.gs cutt.ly cutt.us dlvr.it fb.me fb.watch ff.im
    geni.us goo.gl goo.su ift.tt is.gd j.mp lnkd.in migre.me ouo.io ow.ly ping.fm post.ly qrco.de
    rb.gy rebrand.ly s.id shope.ee short.gy short.io shorte.st shorten.tv shorturl.at shorturl.com
    shrtco.de snip.ly snipurl.com su.pr surl.li t.cn t.co t.ly tiny.cc tiny.one tinylink.net
    tinyurl.com tr.ee tr.im trib.al twurl.nl u.to url.cn urlz.fr v.gd vk.cc wp.me youtu.be"""
_MESSENGERS = """cash.app discord.com discord.gg discordapp.com kakao.com kik.me lin.ee line.me m.me
    matrix.to messenger.com paypal.me signal.group signal.me skype.com snapchat.com t.me
    telegram.dog telegram.me venmo.com viber.com wa.link wa.me whatsapp.com zalo.me zoom.us"""
_PLATFORMS = """about.me allmylinks.com amazon.com archive.org beacons.ai bio.link bitbucket.org
    bsky.app buymeacoffee.com calendly.com campsite.bio canva.com change.org codeberg.org
    dailymotion.com dev.to dropbox.com ebay.com etsy.com eventbrite.com facebook.com fansly.com
    fb.com fiverr.com flickr.com forms.gle github.com githubusercontent.com gitlab.com gofundme.com
    google.com heylink.me href.li huggingface.co ibb.co imgur.com indiegogo.com instagram.com
    jotform.com justpaste.it kick.com kickstarter.com ko-fi.com linkedin.com linktr.ee lnk.bio
    lynk.id mediafire.com medium.com mega.nz msha.ke myspace.com notion.so odysee.com office.com
    ok.ru onlyfans.com outlook.com pastebin.com patreon.com paypal.com pinterest.com plurk.com
    quora.com redd.it reddit.com rentry.co rumble.com solo.to soundcloud.com sourceforge.net
    spotify.com steamcommunity.com substack.com taplink.cc telegra.ph threads.com threads.net
    tiktok.com tumblr.com twitch.tv twitpic.com twitter.com vimeo.com vk.com wattpad.com weibo.com
    x.com yfrog.com youtube.com"""
_BY_PATH = frozenset(f"{_SHORTENERS} {_MESSENGERS} {_PLATFORMS}".split())
_TELEGRAM = ("t.me", "telegram.me", "telegram.dog")
# Steps of a path that come before the tenant's name.
_TENANT = re.compile(
    r"""(?: / (?: [a-z] | \#!? | add | album | apps | artist | channels? | chat | company | details
    | documents? | dp | embed | event | files? | folders? | forms? | groups? | in | invite | itm
    | joinchat | lists | live | open | pages | people | playlist | presentation | profile(?:\.php)?
    | reels? | search | send | share | shop | shorts | site | spreadsheets | store | ti | track
    | users? | view | watch | web ) (?= [/?] ) )*+
    (?: / [^/?]++ | /? \? (?: [^&]*+ & )*? (?: v | id | phone | list | q ) = [^&]++
    | /? \? .++ )""",
    re.VERBOSE,
)
# What an unlisted shortener's link looks like, and a member's page on any server.
_SHORT_HOST, _CODE = re.compile(r"[a-z0-9]{1,4}\.[a-z]{2}"), re.compile(r"/[a-z0-9_-]{4,12}")
_MEMBER = re.compile(r"/[@~][^/?]++")
_IP_ADDRESS = re.compile(r"[\d.]++|\[.++")


class Owner(NamedTuple):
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
    lower = path.lower()
    if is_shared:
        found = _TENANT.match(lower)
        tenant = found[0] if found else lower
        name = re.split("[/=]", tenant)[-1]
        rest = path[len(tenant) - len(name) :]
        if site in _TELEGRAM and name.isidentifier() and "joinchat" not in tenant:
            return Owner(f"@{name}", rest)
        if site in ("wa.me", "whatsapp.com") and name.lstrip("+").isdigit():
            return Owner(phone_owner(name), rest)
        if "?" in tenant:
            tenant = f"{tenant.partition('?')[0]}/{name}"
        return Owner(site + tenant if name else "", rest)
    if guess := _MEMBER.match(lower) or (_SHORT_HOST.fullmatch(host) and _CODE.fullmatch(lower)):
        return Owner(site + guess[0], path[1:], site)
    return Owner(site, chosen + path)


def is_shared(host: str) -> bool:
    return _site_of(host)[2]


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
    if inner and inner[0] != "m" and (site in _BY_SUBDOMAIN or site.startswith("blogspot.")):
        site = f"{inner[0]}.{site}"
    is_shared = site in _BY_PATH or site.startswith(("google.", "amazon.", "ebay."))
    return site, host.removesuffix(site[site.index(".") :]), is_shared


@cache
def _suffixes() -> PublicSuffixList:
    """The copy that comes with the package. Nothing is fetched."""
    return PublicSuffixList()
