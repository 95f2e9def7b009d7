"""The attributes by which http_archive's users give credentials. Bazel's `get_auth` reads them by these names."""

AUTH_ATTRS = {
    "auth_patterns": attr.string_dict(doc = "By host, the form of the Authorization header, as for http_archive."),
    "netrc": attr.string(doc = "The file of credentials, in place of $NETRC or ~/.netrc, as for http_archive."),
}
