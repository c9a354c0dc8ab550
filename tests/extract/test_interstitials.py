import pytest

LOGIN_FORM = "<form><input name=u><label>Password</label><input type=password><button>Go</button></form>"
CONSENT_TEXT = (
    "<p>We and our partners use cookies to store information on your device and to measure advertising.</p>"
    * 6
)


@pytest.mark.parametrize("status", [400, 403, 404, 410, 429, 500, 503])
def test_error_status_returns_http_error_regardless_of_body(extractor, status):
    result = extractor(extractor.article_html + "<script src=a.js></script>", status=status)
    assert (result.error.code, result.error.details, result.pending_reason) == (
        "http_error",
        {"status": status},
        None,
    )


@pytest.mark.parametrize("content_type", ["text/html", "application/json", "image/png"])
def test_status_401_returns_login_required(extractor, content_type):
    assert extractor.extract_error_code("no", status=401, content_type=content_type) == "login_required"


def test_status_204_returns_empty_without_rendering(extractor):
    result = extractor("", status=204)
    assert (result.error.code, result.pending_reason) == ("empty", None)


@pytest.mark.parametrize("status", [200, 403, 429, 503])
@pytest.mark.parametrize(
    "interstitial",
    [
        "<title>One moment</title><p>Confirm you are human to continue.</p>",
        "<title>Just a moment...</title><h1>example.org</h1><p>Performing security verification</p>",
        "<h1>Einen Moment</h1><p>Bitte bestätigen Sie, dass Sie ein Mensch sind.</p>",
        "<p>Veuillez confirmer que vous n'êtes pas un robot.</p>",
        "<p>Bekräfta att du är en människa för att fortsätta.</p>",
        "<p>Patvirtinkite.</p><form><input type=checkbox><button>Tęsti</button></form>",
        "<p>Подтвердите, что вы не робот.</p>",
        "<p>Επιβεβαιώστε ότι είστε άνθρωπος για να συνεχίσετε.</p>",
        "<p>जारी रखने के लिए पुष्टि करें कि आप इंसान हैं।</p>",
        "<p>We need to check your browser before you continue.</p>",
        "<p>続行するには、人間であることを確認してください。</p>",
        "<h1>Hetkinen</h1><p>Vahvista jatkaaksesi.</p><div class=cf-turnstile data-sitekey=k></div>",
        "<p>Subiri kidogo.</p><form><div class=g-recaptcha></div><button>Endelea</button></form>",
        "<iframe src='https://geo.captcha-delivery.example/captcha/?c=1'></iframe>",
        "<form action=/check><p>Írja be a karaktereket.</p><img src=/captcha.png><input name=answer></form>",
    ],
)
def test_bot_challenge_returns_blocked(extractor, interstitial, status):
    assert extractor.extract_error_code(interstitial, status=status) == "blocked"


def test_challenge_header_returns_blocked(extractor):
    assert extractor("", status=403, headers={"cf-mitigated": "challenge"}).error.code == "blocked"


@pytest.mark.parametrize(
    ("interstitial", "url"),
    [
        (f"<h1>Sign in</h1>{LOGIN_FORM}", "https://example.org/login?next=/doc"),
        (f"<h1>Kirjaudu</h1><p>Jatka antamalla tunnuksesi.</p>{LOGIN_FORM}", "https://example.org/doc"),
        (
            f"<h1>Welcome</h1>{'<p>Thousands of teams plan their work here every day.</p>' * 40}{LOGIN_FORM}",
            "https://example.org/login",
        ),
        (f"<div role=dialog><h2>ログイン</h2>{LOGIN_FORM}</div>", "https://example.org/doc"),
        (
            "<h1>Bienvenue</h1><form><input type=email><button>Suivant</button></form>",
            "https://example.org/signin",
        ),
        ("<h1>Acme</h1><a href=/go>Continue with your company account</a>", "https://sso.example.org/start"),
        (
            f"<h1>Sign in to Acme</h1>{LOGIN_FORM}"
            + "<p>This system is for authorised users only, and its operator records all activity on it.</p>"
            * 3,
            "https://example.org/doc",
        ),
        (
            "<h1>Tervetuloa</h1><form><input autocomplete=username><button>Jatka</button></form>",
            "https://example.org/doc",
        ),
        (
            "<title>Sign in - Acme</title><h1>Welcome back</h1><a href=/oauth/mail>Continue with your mail</a>",
            "https://example.org/doc",
        ),
        ("<h1>Acme</h1><p>Login required.</p>", "https://example.org/doc"),
        (
            "<p>You need to sign in first. Members can read every report since 1990.</p><a href=/login>Go</a>",
            "https://example.org/doc",
        ),
        ("<h1>Members</h1><p>You must be logged in to see this page.</p>", "https://example.org/doc"),
    ],
)
def test_login_interstitial_returns_login_required(extractor, interstitial, url):
    assert (
        extractor.extract_error_code(interstitial, url=url, requested_url="https://example.org/doc")
        == "login_required"
    )


@pytest.mark.parametrize(
    "page",
    [
        "<h1>v2.1</h1><p>Fixes the leak.</p>",
        "<h1>潮位</h1><p>修正しました。</p>",
        "<p>ok</p>",
        "<h1>v2.4</h1><p>The robot arm now passes its check.</p>",
        "<h1>Captchas</h1><p>Confirm you are human, they say.</p>"
        + "<p>Such checks began as warped letters, and now they watch how the pointer moves.</p>" * 3,
        f"<header>{LOGIN_FORM}</header><h1>v2.1</h1><p>Fixes the leak.</p>",
        "<h1>v2.2</h1><p>The “Confirm you are human” box no longer appears twice.</p>",
        "<h1>v2.3</h1><p>Fixes the captcha on the login page, and a cookie that expired early.</p>",
        "<h1>Contact</h1><p>Write to the harbour office.</p><form><input><textarea></textarea>"
        "<div class=g-recaptcha></div></form>",
        "<h1>Drift</h1><p>My gauge drifts. Why?</p><p>You must be logged in to reply to this topic.</p>",
        f"<h1>Drift</h1><p>My gauge drifts. Why?</p><p>Log in to comment.</p>{LOGIN_FORM}",
        "<h1>How do I export?</h1><p>You need to sign in first. Then open Settings, choose Export and pick CSV.</p>",
        "<h1>如何导出</h1><p>请先登录，然后打开设置页面，点击导出按钮即可。</p>",
        "<h1>v3.2</h1><p>Login is required for the export endpoint from now on.</p>",
        "<h1>v3.3</h1><p>The widget no longer requires JavaScript.</p>",
        "<h1>v3.4</h1><p>Something went wrong less often.</p>",
        "<h1>Contact</h1><p>Quay Street 4.</p><form><textarea></textarea><div class=g-recaptcha></div></form>",
        "<h1>Pin</h1><p>Enamel, £6.50.</p><form><input type=checkbox>Gift wrap<button>Buy</button></form>",
        "<h1>Loading ships</h1><p>Loading takes a day.</p>",
        "<h1>Chocolate cookies</h1><p>Bake the cookies for ten minutes.</p><button>Print</button><button>Save</button>",
    ],
)
def test_short_content_page_is_extracted_without_rendering(extractor, page):
    result = extractor(page)
    assert (result.error, result.pending_reason, result.page.warnings) == (None, None, [])


@pytest.mark.parametrize("wrapper", ["<header>{}</header>", "<div>{}</div>"])
def test_captcha_article_with_login_form_is_extracted(extractor, wrapper):
    captcha_markup = (
        "<p>Sites ask you to confirm you are human, or to sign in to continue.</p>"
        "<div class=g-recaptcha></div>"
    )
    page = extractor.extract_page(
        wrapper.format(LOGIN_FORM) + extractor.article_html + captcha_markup,
        url="https://example.org/auth/captchas",
    )
    assert extractor.article_markdown in page.text


@pytest.mark.parametrize(
    "html",
    [
        "",
        " \n",
        "<title>App</title><div id=root>Loading...</div><script src=a.js></script>",
        "<div id=app><p>Wird geladen …</p></div><script src=a.js></script>",
        "<div>読み込み中…</div><script src=a.js></script>",
        "<div id=root>Ladataan…</div><script src=a.js></script>",
        "<noscript>You need to enable JavaScript to run this app.</noscript><div id=root></div>",
        "<div id=root>You need to enable JavaScript to run this app.</div><script src=a.js></script>",
        "<nav><a href=/>Home</a></nav><main></main><footer>© Acme</footer>",
        "<header><h1>Acme</h1><p>Tools for tides</p></header><div id=app></div><script src=a.js></script>",
        "<div role=dialog><h1>Choose</h1><p>We and our partners process data.</p><button>Accept</button></div>",
        f"<div>{'<p>Käsittelemme tietojasi kumppaniemme kanssa.</p>' * 20}</div><main aria-hidden=true></main>",
        "<title>404 Not Found</title><h1>Page not found</h1><p>Try the search.</p>",
        "<title>Page not found | Acme</title><h1>Well, this is awkward</h1><p>Try the search.</p>",
        "<h1>Seite nicht gefunden</h1><p>Die angeforderte Seite existiert leider nicht.</p>",
        "<h2>Application error: a client-side exception has occurred (see the browser console).</h2>",
        "<div id=root><h1>Something went wrong</h1><p>Please try again later.</p></div>",
        "<h1>We'll be back soon!</h1><p>We are doing some maintenance.</p>",
        "<meta http-equiv=refresh content='1;url=/new'>Moved",
        f"<div role=dialog class=consent>{CONSENT_TEXT}<button>Accept</button></div><main aria-hidden=true></main>",
        f"<div>{CONSENT_TEXT}<button>Accept all</button><button>Reject</button></div>",
        "<h1>Bevor Sie fortfahren</h1><p>Wir verwenden Cookies und Daten, um Dienste anzubieten und zu messen.</p>"
        "<form><button>Alle akzeptieren</button></form>",
    ],
)
@pytest.mark.parametrize("rendered", [False, True])
def test_page_without_content_returns_empty(extractor, html, rendered):
    assert extractor.extract_error_code(html, rendered=rendered) == "empty"


@pytest.mark.parametrize("attribute", ["role=dialog", "id=cookie-banner", "class=x1"])
def test_consent_dialog_is_removed_and_article_is_kept(extractor, attribute):
    html = (
        f"<div {attribute}>{CONSENT_TEXT}<button>Accept</button></div>"
        f"<main aria-hidden=true>{extractor.article_html}</main>"
    )
    assert extractor.extract_page(html, rendered=True).text == extractor.article_markdown


def test_consent_dialog_longer_than_article_is_removed(extractor):
    html = f"<div id=cookie-notice>{CONSENT_TEXT * 4}<button>Accept</button></div><div>{extractor.article_html}</div>"
    assert extractor.extract_page(html).text == extractor.article_markdown


@pytest.mark.parametrize(
    "prompt",
    [
        f"{CONSENT_TEXT}<a href=#>Accept all</a>",
        "<p>Χρησιμοποιούμε cookies για να βελτιώσουμε την εμπειρία σας.</p><button>Ναι</button><button>Όχι</button>",
    ],
)
def test_consent_prompt_is_detected_without_known_button(extractor, prompt):
    assert extractor.extract_error_code(f"<div>{prompt}</div>") == "empty"


def test_oauth_documentation_url_is_not_login_url(extractor):
    redirect_options = {
        "url": "https://example.org/docs/oauth2/scopes",
        "requested_url": "https://example.org/old",
    }
    assert (
        extractor.extract_page("<h1>Scopes</h1><p>A token has scopes.</p>", **redirect_options).text
        == "A token has scopes."
    )


def test_empty_app_root_with_other_text_warns_still_loading(extractor):
    html = f"<div id=root></div><p>{extractor.paragraphs[0]} {extractor.paragraphs[1]}</p><script src=a.js></script>"
    assert extractor.extract_page(html, rendered=True).warnings == ["still_loading"]


def test_fallback_title_omits_query_and_fragment(extractor):
    assert (
        extractor.extract_page(extractor.paragraphs_html, url=f"{extractor.url}?utm_source=mail#top").title
        == extractor.url
    )


def test_cited_name_is_not_reported_as_author(extractor):
    assert (
        extractor.extract_page(
            f"{extractor.article_html}<p><span class=author>Smith</span> (2019) found it.</p>"
        ).author
        is None
    )
