//! The API against its own description. `tests/api/run` looks further.

use serde_json::Value;

use crate::Site;

#[test]
fn the_openapi_document_is_whole() {
    let site = Site::serving();
    let reply = site.visitor("ann", "user").get("/api/openapi.json");
    let references: Vec<String> = reply.between(r##""$ref":"#"##, "\"").map(Into::into).collect();
    let document = reply.json();
    assert!(references.iter().all(|pointer| document.pointer(pointer).is_some()), "{references:?}");
    assert_eq!(document["components"]["securitySchemes"]["bearer"]["scheme"], "bearer");
    let mut ids = std::collections::HashSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for operation in methods.as_object().unwrap().values() {
            assert!(ids.insert(&operation["operationId"]), "{path} repeats an operationId");
            assert!(operation["summary"].is_string(), "{path} has no summary");
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let in_path = parameters.filter(|parameter| parameter["in"] == "path");
            assert_eq!(in_path.count(), path.matches('{').count(), "{path}");
        }
    }
}

#[test]
fn every_kind_of_answer_is_described() {
    let site = Site::serving();
    let admin = site.visitor("root", "admin");
    let document = admin.get("/api/openapi.json").json();
    for (method, path, query) in [
        ("get", "/jobs.csv", "?state=none"),
        ("get", "/api/v1/usage", "?format=csv"),
        ("get", "/api/v1/jobs", "?state=none"),
        ("post", "/api/v1/rosters", ""),
    ] {
        let reply = admin.send(&method.to_uppercase(), &format!("{path}{query}"), b"").unwrap();
        let responses = &document["paths"][path][method]["responses"];
        let described = responses.get(reply.status.to_string()).unwrap_or(&responses["default"]);
        let kind = reply.header("content-type").split(';').next().unwrap();
        assert!(described["content"][kind].is_object(), "{path} gave {} {kind}", reply.status);
    }
}

#[test]
fn what_the_description_allows_and_shows_is_taken() {
    let site = Site::serving();
    let admin = site.visitor("root", "admin");
    let document = admin.get("/api/openapi.json").json();
    let body = |path: &str| &document["paths"][path]["post"]["requestBody"];
    for path in ["/api/write", "/api/v1/samples"] {
        assert_ne!(body(path)["required"], true);
        admin.post(path, "").expect(200);
    }
    for (path, status) in [
        ("/api/jobs/start_job", 201),
        ("/api/jobs/stop_job", 200),
        ("/api/nodestate", 200),
        ("/api/v1/updates", 200),
        ("/api/v1/rosters", 200),
    ] {
        let example = &body(path)["content"]["application/json"]["example"];
        admin.post(path, example.to_string()).expect(status);
    }
    let parameters = document["paths"]["/api/jobs"]["get"]["parameters"].as_array().unwrap();
    let page = parameters.iter().find(|parameter| parameter["name"] == "page").unwrap();
    assert_eq!(page["schema"]["format"], Value::Null);
    admin.get("/api/jobs?page=2147483648").expect(200);
}

#[test]
fn a_parameter_that_is_described_as_maybe_empty_then_counts_as_absent() {
    let site = Site::serving();
    let admin = site.visitor("root", "admin");
    let document = admin.get("/api/openapi.json").json();
    let (mut tried, mut refused) = (0, Vec::new());
    for (path, methods) in document["paths"].as_object().unwrap() {
        let parameters = methods["get"]["parameters"].as_array().into_iter().flatten();
        let path = path.replace(['{', '}'], "");
        for parameter in parameters.filter(|parameter| parameter["allowEmptyValue"] == true) {
            let asked = format!("{path}?{}=", parameter["name"].as_str().unwrap());
            refused.extend((admin.get(&asked).status != admin.get(&path).status).then_some(asked));
            tried += 1;
        }
    }
    assert_eq!(refused, [""; 0]);
    assert!(tried > 5, "{tried}");
}
