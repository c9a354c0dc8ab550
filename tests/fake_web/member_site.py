"""A React site that requires a login. Its npm packages are downloaded on first use."""

import json
import subprocess
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .messages import Response, build_redirect
from .pages import build_article, build_document

SITE = "https://club.test"
USER, PASSWORD, SESSION = "keeper@club.test", "neap & <spring> tide", "SESSION-7f3a"
BERTHS = ["Albatross", "Bittern", "Curlew"]

_NPM_CACHE_DIRECTORY = Path(__file__).parents[2] / ".pytest_cache/npm"
_APP_SCRIPT = """
const h = React.createElement;

function SignIn() {
  const [form, setForm] = React.useState({ user: "", password: "", harbour: "", agreed: false });
  const bind = (name, key = "value") =>
    ({ id: name, [key]: form[name], onChange: (event) => setForm({ ...form, [name]: event.target[key] }) });
  async function submit(event) {
    event.preventDefault();
    if ((await fetch("/api/session", { method: "POST", body: JSON.stringify(form) })).ok) location = "/berths";
  }
  return h("form", { onSubmit: submit },
    h("label", null, "Email", h("input", { type: "email", ...bind("user") })),
    h("label", null, "Password", h("input", { type: "password", ...bind("password") })),
    h("select", { "aria-label": "Harbour", ...bind("harbour") },
      h("option", { value: "" }, "Choose"), h("option", { value: "n" }, "North wall")),
    h("label", null, "I agree", h("input", { type: "checkbox", ...bind("agreed", "checked") })),
    h("button", { disabled: !form.agreed }, "Sign in"));
}

function Berths() {
  const [names, setNames] = React.useState([]);
  React.useEffect(() => { fetch("/api/berths").then((reply) => reply.json()).then(setNames) }, []);
  return h("main", null, h("h1", null, "Berths"),
    h("ul", null, names.map((name) => h("li", { key: name }, h("a", { href: `/boats/${name}` }, name)))));
}

ReactDOM.createRoot(document.getElementById("root")).render(h(location.pathname === "/berths" ? Berths : SignIn));
"""


def fetch_npm_package(package):
    """Return the cache directory of `package` (`name@version`), downloading it if necessary."""
    if not (directory := _NPM_CACHE_DIRECTORY / package).exists():
        _NPM_CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=_NPM_CACHE_DIRECTORY) as temporary_directory:
            subprocess.run(
                ["npm", "pack", "--silent", package], cwd=temporary_directory, check=True, capture_output=True
            )
            with tarfile.open(next(Path(temporary_directory).glob("*.tgz"))) as archive:
                archive.extractall(temporary_directory)
            with suppress(OSError):  # Another test process may have won the race.
                Path(temporary_directory, "package").rename(directory)
    return directory


def install_routes(web):
    def handle_sign_in(request):
        expected = {"user": USER, "password": PASSWORD, "harbour": "n", "agreed": True}
        if json.loads(request.body) != expected:
            return Response(status=403)
        return Response(
            headers={"Set-Cookie": f"session={SESSION}; Path=/; Secure; HttpOnly; SameSite=Strict"}
        )

    def require_session(response):
        return lambda request: (
            response if SESSION in request.headers.get("Cookie", "") else build_redirect("/login")
        )

    scripts = ""
    for name in ("react", "react-dom"):
        source = (fetch_npm_package(f"{name}@18.3.1") / f"umd/{name}.production.min.js").read_text()
        web.add_page(f"{SITE}/{name}.js", source, content_type="text/javascript")
        scripts += f"<script src=/{name}.js></script>"
    style = "<style>body { background: rgb(0, 90, 160) }</style>"
    app = Response(
        build_document("Harbour club", f"<div id=root></div>{scripts}<script>{_APP_SCRIPT}</script>", style)
    )
    web.add_route(f"{SITE}/login", app)
    web.add_route(f"{SITE}/berths", require_session(app))
    web.add_route(f"{SITE}/api/session", handle_sign_in)
    web.add_route(
        f"{SITE}/api/berths", require_session(Response(json.dumps(BERTHS), content_type="application/json"))
    )
    web.add_route(f"{SITE}/minutes", require_session(Response(build_article("MEMBERS-ONLY"))))
