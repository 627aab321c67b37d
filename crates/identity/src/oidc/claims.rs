//! From claims to a person.

use jobgauge_site::OidcConfig;
use serde_json::Value;

use crate::{Fault, Group, Person};

pub fn person(claims: &Value, config: &OidcConfig) -> Result<Person, Fault> {
    let [name_claim, groups_claim] = wanted(config);
    let is_unverified = claims["email_verified"] == false || claims["email_verified"] == "false";
    let name = claim(claims, name_claim).as_str().ok_or_else(|| {
        let sent: Vec<_> = claims.as_object().into_iter().flat_map(|all| all.keys()).collect();
        Fault(format!("the claim {name_claim:?} is not among {sent:?}; see name_claim and scopes"))
    })?;
    if name_claim == "email" && is_unverified {
        return Err(Fault(format!("the provider has not verified {name:?}")));
    }
    let suffix = config.name_suffix.as_deref().unwrap_or_default();
    let name = name.strip_suffix(suffix);
    let name = name.ok_or_else(|| Fault(format!("the name does not end in {suffix:?}")))?;
    let groups = claim(claims, groups_claim);
    let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
    // Keycloak writes a group as its path.
    let group = |name: &str| Group { name: name.trim_start_matches('/').into(), dn: None };
    Ok(Person {
        name: name.into(),
        subject: Some(format!("{} {}", claims["iss"], claims["sub"])),
        groups: groups.iter().filter_map(Value::as_str).map(group).collect(),
        address: claims["email"].as_str().filter(|_| !is_unverified).map(String::from),
    })
}

pub fn are_complete(claims: &Value, config: &OidcConfig) -> bool {
    wanted(config).into_iter().chain(["email"]).all(|name| !claim(claims, name).is_null())
}

/// What the signed token says stays as it is.
pub fn add(claims: &mut Value, userinfo: Value) -> Result<(), Fault> {
    if userinfo["sub"] != claims["sub"] {
        return Err(Fault("the provider's userinfo is about somebody else".into()));
    }
    if let (Some(claims), Value::Object(more)) = (claims.as_object_mut(), userinfo) {
        for (name, value) in more {
            claims.entry(name).or_insert(value);
        }
    }
    Ok(())
}

fn wanted(config: &OidcConfig) -> [&str; 2] {
    [
        config.name_claim.as_deref().unwrap_or("preferred_username"),
        config.groups_claim.as_deref().unwrap_or("groups"),
    ]
}

/// A dot leads into an object, unless a claim has that very name, as a URL may.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, step| &value[step]))
}

#[test]
fn a_name_needs_the_sites_suffix_and_an_address_the_providers_word() {
    use serde_json::json;
    let config = "issuer = 'https://id.example'\nclient_id = 'us'\nname_claim = 'email'
        name_suffix = '@example.org'\ngroups_claim = 'realm.roles'";
    let config: OidcConfig = toml::from_str(config).unwrap();
    let of = |email: &str, is_verified: bool| {
        let mut claims = json!({ "iss": "i", "sub": "1", "realm": { "roles": ["/hpc", 7] } });
        add(&mut claims, json!({ "sub": "1", "email": email, "email_verified": is_verified }))?;
        person(&claims, &config)
    };
    let ann = of("ann@example.org", true).unwrap();
    assert_eq!((&*ann.name, &*ann.groups[0].name), ("ann", "hpc"));
    assert!(of("ann@example.org", false).is_err() && of("ann@example.com", true).is_err());
    assert!(add(&mut json!({ "sub": "1" }), json!({ "sub": "2" })).is_err());
}
