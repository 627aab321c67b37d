//! Asks LDAP and OpenID Connect who a person is.
