"""What changes between requests makes no new version, and content that resembles it does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.wiki.comparison import has_same_content

URL = "https://tides.example/notes"
BODY = "The moon pulls the sea into two bulges."


def build_protected_email(address, key):
    encoded = bytes([key, *(byte ^ key for byte in address.encode())]).hex()
    return rf"Write to [\[email protected\]](https://tides.example/cdn-cgi/l/email-protection#{encoded})."


def expand_variants(template):
    """`a {b~c}` gives `a b` and `a c`, each as a paragraph of an article."""
    parts = [part.split("~") for part in template.replace("}", "{").split("{")]
    return [f"{BODY}\n\n{''.join(part[index] for part in parts)}\n\n{BODY}" for index in (0, -1)]


NOISE = [
    "{5 minutes ago~an hour ago}",
    "*Updated {just now~yesterday at 9:30 PM}*",
    "By Jane Doe · {5~12} minutes ago · {987~1.2K} views · 4 min read",
    "By Jane Doe {5~12} minutes ago {1,204~1,377} views",
    "Posted {5~6} minutes ago by Jane Doe in Science. {1~2} comments.",
    "Published {11 months~1 year} ago by [jane](https://a.test/u/jane)",
    "Last updated: {2h~1d} ago. The tables follow.",
    "This page was last edited {3 hours, 2 minutes~2 days} ago.",
    "> **alice** commented [{2~3} years ago](https://a.test/#c1)",
    "> **bob** · {17~18} hours ago · score {-2~189}",
    "> {1 hour~2 hours} ago, Bob Smith said:",
    "Views\n\n{1,204~1,377}",
    "By Ann Lee{2~3} hours ago{1200~1201} views",
    "This article has been read {1,200~1,201} times.",
    "Last updated {2~3} minutes ago by the harbour office.",
    r"\[Sponsor\] {Acme~Globex}",
    "Thanks to {Acme~Globex} for sponsoring this post.",
    "bob {5~6} hours ago",
    "{12~40} points by carol {1 hour~3 hours} ago | [{no~3} comments](https://a.test/c)",
    "Jane Doe | January 4, 2027 | {12~13} Views",
    "Asked {2~3} years ago Modified {today~2 days ago} Viewed {9k~10k} times",
    "- Jane Doe\n- {5~6} mins ago\n- **{99~100}** views",
    "Post Views: {12~13}",
    "**Views:** {1 204~1 205}",
    "{~1 view}",
    "This article has been viewed {1,234~1,240} times.",
    "{12~7} people are reading this now",
    "Page generated in {0.021~0.034} seconds.",
    "Aktualisiert vor {5 Minuten~einer Stunde} · {1.204~1.300} Aufrufe",
    "{5分钟~2小时}前 · 阅读 {12~15}",
    "| File | Changed |\n|---|---|\n| a.py | {2~3} days ago |",
    "Sponsored by {Acme, the anvil people~[Globex](https://globex.test/). Start a free trial}.",
    "**Sponsor:** {Acme~Globex}",
    "*Today’s sponsor: {Acme~Globex}*",
    "This week's newsletter is brought to you by {Acme~Globex}.",
    "{Advertisement — Buy anvils~}",
    "[Sign out](https://a.test/out?_wpnonce={0a1b2c3d4e~ffeeddccbb})",
    "See <https://a.test/p?id=1&nonce={0a1b2c3d4e~ffeeddccbb}&utm_source={a~b}>.",
    "{" + build_protected_email("pilot@a.test", 17) + "~" + build_protected_email("pilot@a.test", 99) + "}",
    "{" + build_protected_email("pilot@a.test", 17) + "~Write to pilot@a.test.}",
]
EDITS = [
    "The study had {1,200~1,300} views.",
    "The video reached {1,200~1,300} views",
    "It went viral. {1,200~1,300} views. Nobody expected that.",
    "The firm was founded {5~6} years ago.",
    "Founded {5~6} years ago",
    "- Built {5~6} years ago",
    "The dam broke {2~3} days ago",
    "The paper was published {5~6} years ago.",
    "Smith published it {5~6} years ago, with 12 comments by reviewers.",
    "[Acme](https://a.test/) was founded {5~6} years ago.",
    "It rained {today~yesterday}.",
    "- {50~60} years ago – the first landing",
    "## {5~6} years ago",
    "{66~65} million years ago",
    "| Package | Downloads |\n|---|---|\n| a | {1,200~1,300} |",
    "| Video | Reach |\n|---|---|\n| a | {1,200~1,300} views |",
    "| Firm | Founded |\n|---|---|\n| a | {5~6} years ago |",
    "- Intro: {1,200~1,300} views",
    "- [Intro](https://a.test/) – {1,200~1,300} views",
    "The campaign reached:\n\n- {1,200~1,300} views\n- 40 shares",
    "- {1,200~1,300} downloads",
    "Jane Doe · {1,200~1,300} votes",
    "```\n{5~6} minutes ago\n```",
    "`{5~6} minutes ago`",
    "By {Jane~John} Doe · {5~6} minutes ago",
    "Updated January {4~5}, 2027 · {12~13} views",
    "Updated {5~6} minutes ago. The tide is {2~3} m.",
    "This study was sponsored by {Acme~Globex}.",
    "Sponsored by Sen. {Smith~Jones}",
    "Phase: 3\n\nSponsor: {Acme~Globex}",
    "Sponsored content {grew~fell} last year.",
    "Sponsored by Acme, this race is {5~6} km long.",
    "Deaths\n\n{12~13}",
    "**Arsenal** · final · goals {2~3}",
    "Offices Close {today~yesterday}",
    "Published 3 days ago, the video has {1,200~1,300} views.",
    "The chapter has {1,200~1,300} readers.",
    "**The film had {1,200~1,300} views today**",
    "AD: {79~80}",
    "**Sponsored content** must be labelled within {10~14} days.",
    "**Sponsor** means the party that pays {10~15} percent.",
    "*Promoted* to captain in {1910~1911}.",
    "Sponsored by the National Science Foundation under award {1234~1235}.",
    "Runs: 3\n\nHits: {9~10}\n\nErrors: 1",
    "- **Price:** $5.20\n- **Shares:** {100~150}",
    "Deadline: today at {10~11}:30",
    "| Event | Start |\n|---|---|\n| Maintenance | Today at {10~11}:30 |",
    "Jane Doe · {4~2} stars · 2 days ago",
    "Jane Doe · {4.5~4.8} stars · 120 comments",
    "See <https://a.test/p?id={1~2}&nonce=0a1b2c3d4e>.",
    "{" + build_protected_email("pilot@a.test", 17) + "~Write to mate@a.test.}",
]


def test_noise_is_the_same_content():
    assert [template for template in NOISE if not has_same_content(*expand_variants(template), URL)] == []


def test_content_that_resembles_noise_is_compared():
    assert [template for template in EDITS if has_same_content(*expand_variants(template), URL)] == []


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from(NOISE), st.sampled_from(EDITS), st.booleans())
def test_noise_never_hides_an_edit(noise, edit, is_noise_first):
    template = f"{noise}\n\n{edit}" if is_noise_first else f"{edit}\n\n{noise}"
    assert not has_same_content(*expand_variants(template), URL)


@pytest.mark.parametrize(("template", "expected_outcome"), [(NOISE[2], "unchanged"), (EDITS[0], "changed")])
def test_only_an_edit_writes_a_file(wiki_fixture, template, expected_outcome):
    first, second = map(wiki_fixture.store_page, expand_variants(template))
    assert second["outcome"] == expected_outcome
    assert (first["path"] == second["path"]) == (expected_outcome == "unchanged")
