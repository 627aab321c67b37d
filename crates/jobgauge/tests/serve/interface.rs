//! Pins the routes, their parameters and the fields of their answers.

#[path = "../common/pinned.rs"]
mod pinned;

use serde_json::Value;

use crate::Site;
use crate::access::routes_but_forms;

#[test]
fn the_interface_keeps_its_routes_and_their_fields() {
    let site = Site::serving();
    let document = site.visitor("root", "admin").get("/api/openapi.json").json();
    let mut names: Vec<_> = routes_but_forms().collect();
    for (path, operations) in entries(&document["paths"]) {
        for (method, operation) in entries(operations) {
            let route = format!("{} {path}", method.to_uppercase());
            let in_query = items(&operation["parameters"]).filter(|it| it["in"] == "query");
            names.extend(in_query.map(|it| format!("{route} ?{}", it["name"].as_str().unwrap())));
            let answer = &operation["responses"]["200"]["content"]["application/json"]["schema"];
            names.extend(fields(&format!("{route} "), answer, &document));
        }
    }
    pinned::assert_kept("routes", names);
}

fn fields(path: &str, schema: &Value, document: &Value) -> Vec<String> {
    if schema.is_null() {
        return Vec::new();
    }
    if let Some(reference) = schema["$ref"].as_str() {
        return fields(path, document.pointer(&reference[1..]).unwrap(), document);
    }
    let mut names = fields(&format!("{path}[]"), &schema["items"], document);
    names.extend(fields(&format!("{path}.KEY"), &schema["additionalProperties"], document));
    for part in ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|kind| items(&schema[kind])) {
        names.extend(fields(path, part, document));
    }
    for (key, schema) in entries(&schema["properties"]) {
        let path = format!("{path}.{key}");
        names.extend(fields(&path, schema, document));
        names.push(path);
    }
    names
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
