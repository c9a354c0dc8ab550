"""`capture --save-assets`: which images are requested, how they are stored, and what a later capture does."""

import io
import re

from PIL import Image

from document_files import build_docx, build_pdf
from fake_web import FakeWeb
from fake_web.messages import RESET, Response, build_redirect
from fake_web.pages import build_article
from harness import Chrome

SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200" onload="alert(1)">'
    '<script>alert(2)</script><rect width="300" height="200" fill="teal"/></svg>'
)


def build_image(colour, image_format="PNG"):
    content = io.BytesIO()
    Image.new("RGB", (300, 200), colour).save(content, image_format)
    return content.getvalue()


def build_illustrated_article(*sources, marker="figures"):
    figures = "".join(
        f'<p><img src="{source}" alt="Chart {index}"></p>' for index, source in enumerate(sources)
    )
    return build_article(marker).replace("<p>By autumn", f"{figures}<p>By autumn")


def list_image_targets(lsearch, record):
    return re.findall(r"!\[[^\]]*\]\(([^)]+)\)", (lsearch.wiki_directory / record["path"]).read_text())


def require_header(name, value, content):
    return lambda request: (
        Response(content, content_type="image/png")
        if value in request.headers.get(name, "")
        else Response(status=403)
    )


def test_saves_images_by_their_bytes_and_keeps_the_url_of_each_failure(lsearch, web):
    private, shared, remote = build_image("red"), build_image("blue", "JPEG"), build_image("green", "WEBP")
    web.add_route("https://atlas.example/private.png", require_header("Cookie", "member=1", private))
    web.add_page("https://atlas.example/run.php", shared, content_type="text/html")
    web.add_route("https://atlas.example/moved.png", build_redirect("https://cdn.example/copy"))
    web.add_page("https://cdn.example/copy", shared, content_type="application/octet-stream")
    same_origin = {"Cross-Origin-Resource-Policy": "same-origin"}
    web.add_page("https://cdn.example/a.webp", remote, headers=same_origin, content_type="image/webp")
    web.add_page("https://atlas.example/plan.svg", SVG, content_type="image/svg+xml")
    web.add_page("https://atlas.example/login.png", build_article("sign-in"), content_type="image/png")
    web.add_route("https://atlas.example/reset.png", RESET)
    web.add_page("https://atlas.example/large.png", private + bytes(20 << 20), content_type="image/png")
    web.add_route("https://atlas.example/to-blocked.png", build_redirect("https://blocked.example/b.png"))
    web.add_route("https://atlas.example/to-local.png", build_redirect("http://printer.local/c.png"))
    saved = [
        "/private.png?token=9f8e7d6c5b4a39281706",
        "/run.php",
        "/moved.png",
        "//cdn.example/a.webp",
        "/plan.svg",
    ]
    failed = [
        "/absent.png",
        "/login.png",
        "/reset.png",
        "/large.png",
        "/to-blocked.png",
        "/to-local.png",
        "/logout",
    ]
    url = web.add_page(
        "https://atlas.example/notes",
        build_illustrated_article(*saved, *failed),
        headers={"Set-Cookie": "member=1; SameSite=Strict; Secure; HttpOnly"},
    )
    lsearch.run_json("policy", "block", "blocked.example")

    run = lsearch.run_capture([url], "--save-assets")

    [record] = lsearch.read_records()
    targets = list_image_targets(lsearch, record)
    assert targets[5:] == [f"https://atlas.example{path}" for path in failed], record["unsaved_images"]
    assert [image["url"] for image in record["unsaved_images"]] == targets[5:]
    paths = [lsearch.wiki_directory / target for target in targets[:5]]
    assert [path.suffix for path in paths] == [".png", ".jpg", ".jpg", ".webp", ".svg"]
    assert [path.read_bytes() for path in paths[:4]] == [private, shared, shared, remote]
    assert set((lsearch.wiki_directory / "_assets").iterdir()) == set(paths)
    assert "alert" not in paths[4].read_text() and "teal" in paths[4].read_text()
    assert "9f8e7d6c" not in str(record)
    for prefix in ("blocked.example", "printer.local", "atlas.example/logout"):
        assert web.get_requests(prefix) == []
    assert len(web.get_requests("atlas.example/private.png")) == 1

    assert lsearch.run_json("verify", run["receipt"])["ok"]
    paths[0].unlink()
    paths[3].write_bytes(b"edited")
    differences = lsearch.create_client().verify(run["receipt"])["differences"]
    assert [(item["kind"], item["path"]) for item in differences] == [
        ("missing", targets[0]),
        ("edited", targets[3]),
    ]


def test_insecure_page_at_a_local_address_gets_its_images_with_cookies(lsearch, web):
    """Every host of the fake web has a loopback address."""
    image = build_image("red")
    web.add_route("http://office.example/private.png", require_header("Cookie", "staff=1", image))
    web.add_route("http://office.example/moved.png", build_redirect("http://files.example/a.svg"))
    web.add_route("https://img.office.example/b.png", require_header("Cookie", "staff=1", image))
    web.add_page("http://files.example/a.svg", SVG)
    web.add_route("http://office.example/reset.png", RESET)
    page = build_illustrated_article(
        "/private.png", "/moved.png", "https://img.office.example/b.png", "/reset.png"
    )
    url = web.add_page(
        "http://office.example/notes",
        page,
        headers={"Set-Cookie": "staff=1; SameSite=Strict; Domain=office.example"},
    )
    [record] = lsearch.create_client().capture_sources(url, lsearch.wiki_directory, save_assets=True)
    assert [entry["path"][-4:] for entry in record["assets"]] == [".png", ".svg", ".png"]
    assert [image["url"] for image in record["unsaved_images"]] == ["http://office.example/reset.png"]


def test_keeps_the_original_of_a_served_and_of_a_local_document(lsearch, web):
    pdf, docx = (
        build_pdf([(12, 100, "The gauge on the north wall.")]),
        build_docx("The ledger of the office."),
    )
    url = web.add_page("https://atlas.example/download?id=7", pdf, content_type="application/octet-stream")
    (path := lsearch.cwd / "ledger.docx").write_bytes(docx)
    client = lsearch.create_client()
    records = client.capture_sources([url, path], lsearch.wiki_directory, save_assets=True)
    originals = {}
    for record in records:
        text = (lsearch.wiki_directory / record["path"]).read_text()
        original = lsearch.wiki_directory / re.search(r"\[Original file\]\((.+)\)", text)[1]
        originals[original.suffix] = original.read_bytes()
    assert originals == {".pdf": pdf, ".docx": docx}
    assert len(web.get_requests(url)) == 1


def test_images_obey_intervals_backoffs_and_the_authority_of_their_page(lsearch, web):
    image, responses = build_image("red"), iter([Response(status=429, headers={"Retry-After": "1"})])
    web.add_route("https://limited.example/*", lambda _: next(responses, Response(image)))
    web.add_route("https://vault.example/*", require_header("Cookie", "vault=1", image))
    client = lsearch.create_client()
    client.read(
        web.add_page("https://vault.example/home", build_article("a"), headers={"Set-Cookie": "vault=1"})
    )
    limited_urls = [f"https://limited.example/{number}.png" for number in range(2)]
    named_url, found_url = "https://named.example/notes", "https://found.example/notes"
    web.add_page(named_url, build_illustrated_article("https://vault.example/named.png", *limited_urls))
    web.add_page(found_url, build_illustrated_article("https://vault.example/found.png"))
    web.engines.google.get_results = lambda _: [("Harbour", found_url, "harbour")]
    client.options.env["LOCAL_SEARCH_HOST_INTERVAL"] = "0.2"

    records = client.capture_sources(
        [named_url, "harbour"], lsearch.wiki_directory, engine="google", save_assets=True
    )

    assert {record["url"]: len(record.get("assets", ())) for record in records} == {
        named_url: 3,
        found_url: 0,
    }
    first, retry, second = (request.start_time for request in web.get_requests("limited.example"))
    assert retry - first >= 1 and second - retry >= 0.2


def test_public_page_reaches_no_local_address_through_a_host_name(
    fresh_lsearch, web, chrome_executable, tmp_path
):
    image = build_image("red")
    web.add_page("https://img.blog.test/a.png", image)
    web.add_route("https://cdn.test/a.png", require_header("Referer", "//blog.test/", image))
    local_urls = ["https://lan.blog.test/a.png", "http://lan.blog.test/b.png", "https://lan.other.test/c.png"]
    page = build_illustrated_article("https://img.blog.test/a.png", "https://cdn.test/a.png", *local_urls)
    urls = [
        web.add_page(f"{scheme}://blog.test/{scheme}", page.replace("figures", scheme))
        for scheme in ("http", "https")
    ]
    with FakeWeb() as intranet:
        http_port, https_port = map(intranet.ports_by_scheme.get, ("http", "https"))
        local_rules = f"MAP lan.*:80 127.0.0.1:{http_port},MAP lan.* 127.0.0.1:{https_port}"
        public_endpoints = ",".join(f"127.0.0.1:{port}=public" for port in web.ports_by_scheme.values())
        flags = (
            web.chrome_flags[0].replace("=", f"={local_rules},", 1),
            f"--ip-address-space-overrides={public_endpoints}",
        )
        with Chrome(chrome_executable, tmp_path / "chrome", *flags) as chrome:
            fresh_lsearch.run_capture(urls, "--save-assets", "--cdp", chrome.port)
        assert intranet.requests == []
    unsaved_urls = [
        [image["url"] for image in record["unsaved_images"]] for record in fresh_lsearch.read_records()
    ]
    assert unsaved_urls == [local_urls] * 2
