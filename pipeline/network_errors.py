"""The cause and the next step for each family of Chrome's network errors."""

PROXY_AUTHENTICATION_ADVICE = (
    "The proxy requires authentication (HTTP 407). Open any page in that Chrome, enter the proxy's user name "
    "and password there, and try again."
)
PROXY_AUTHENTICATION_ERRORS = ("net::ERR_PROXY_AUTH_", "net::ERR_INVALID_AUTH_CREDENTIALS")

_DEFAULT_ADVICE = "Check the address and your connection."
# Each key is a space-separated list of error name prefixes. The first match applies.
_ADVICE_BY_PREFIXES = {
    # Chrome reports its HTTPS-only warning page and an extension's block with the same error.
    "BLOCKED_BY_CLIENT": (
        'Chrome blocked it: either the site has no working HTTPS and "Always use secure connections" is on '
        "(chrome://settings/security), or an extension or Safe Browsing blocks the site. Open the URL in that "
        "Chrome to see which, and allow the site there if you trust it."
    ),
    "BLOCKED_BY_ADMINISTRATOR": "A browser policy blocks this URL. See chrome://policy, or ask its administrator.",
    "PROXY_AUTH_": PROXY_AUTHENTICATION_ADVICE,
    "UNEXPECTED_PROXY_AUTH": (
        "The response asks for proxy authentication (HTTP 407), but Chrome uses no proxy for this URL. "
        "Check whether this network requires one in the system's proxy settings."
    ),
    "INVALID_AUTH_CREDENTIALS MISSING_AUTH_CREDENTIALS UNSUPPORTED_AUTH_SCHEME": (
        "The site or the proxy requires authentication. Open the URL in that Chrome and sign in there."
    ),
    "TUNNEL_CONNECTION_FAILED SOCKS_CONNECTION_HOST_UNREACHABLE": (
        "The proxy refused or failed to connect to the site. Check the address, and that the proxy allows it."
    ),
    "PROXY_CERTIFICATE_INVALID": "Chrome does not trust the proxy's certificate. Ask the proxy's administrator.",
    "PROXY_ SOCKS_ PAC_ MANDATORY_PROXY_ NO_SUPPORTED_PROXIES": (
        "Chrome cannot use its proxy. Check that the proxy or VPN is running, and the system's proxy settings."
    ),
    "NAME_NOT_RESOLVED": (
        "DNS has no address for the host name. Check its spelling, your connection, and any VPN that it needs."
    ),
    "NAME_RESOLUTION_FAILED DNS_ ICANN_NAME_COLLISION": (
        'The DNS lookup failed. Check your DNS server, and "Use secure DNS" in chrome://settings/security.'
    ),
    "CERT_DATE_INVALID": (
        "The site's certificate has expired or is not valid yet. Check this computer's clock; if it is "
        "correct, the site must renew the certificate."
    ),
    "CERT_AUTHORITY_INVALID": (
        "The site's certificate is self-signed or from an issuer that Chrome does not trust. Open the URL in "
        "that Chrome to inspect it: a Wi-Fi sign-in page or a proxy may be intercepting the connection."
    ),
    "CERT_COMMON_NAME_INVALID": (
        "The site's certificate is for another host name. Check the address, with and without `www.`, and "
        "whether this network has a sign-in page."
    ),
    "CERT SSL_PINNED_KEY": "Chrome rejected the site's certificate. Open the URL in that Chrome to see why.",
    "SSL_CLIENT_AUTH_ BAD_SSL_CLIENT_AUTH_CERT": (
        "The site requires a valid client certificate. Open the URL in that Chrome and select one."
    ),
    "SSL_ TLS ECH_": (
        "The TLS handshake failed: the site has no HTTPS on this port, or only a version that Chrome rejects. "
        "Check the scheme and the port of the address."
    ),
    "INTERNET_DISCONNECTED NETWORK_CHANGED NETWORK_IO_SUSPENDED": (
        "This computer is offline, or its network changed. Check your connection and try again."
    ),
    "NETWORK_ACCESS_DENIED": "A firewall or a sandbox denies Chrome network access. Allow Chrome there.",
    "CONNECTION_REFUSED": "The host refused the connection. Check the port, and that the server is running.",
    "CONNECTION_TIMED_OUT TIMED_OUT ADDRESS_UNREACHABLE": (
        "The host is unreachable. Check your connection and any VPN that it needs, or try again later."
    ),
    "CONNECTION_RESET CONNECTION_CLOSED CONNECTION_ABORTED EMPTY_RESPONSE CONTENT_LENGTH_MISMATCH INCOMPLETE_": (
        "The connection closed before the response was complete. Try again."
    ),
    "HTTP2_ QUIC_ INVALID_HTTP_RESPONSE INVALID_RESPONSE INVALID_CHUNKED_ CONTENT_DECODING_ RESPONSE_HEADERS_": (
        "The site's response is malformed. Try again later, or open the URL in that Chrome to compare."
    ),
    "TOO_MANY_REDIRECTS": "The site redirects in a loop. Sign in again or clear its cookies in that Chrome.",
    "UNSAFE_PORT": "Chrome never connects to this port, which belongs to another protocol. Use another port.",
}


def describe_network_error(reason: str) -> str:
    """Return the cause and the next step for `reason`, such as `net::ERR_NAME_NOT_RESOLVED`."""
    name = reason.removeprefix("net::ERR_")
    for prefixes, advice in _ADVICE_BY_PREFIXES.items():
        if name.startswith(tuple(prefixes.split())):
            return advice
    return _DEFAULT_ADVICE
