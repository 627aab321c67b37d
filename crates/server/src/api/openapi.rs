//! The API's description, made from its routes.

use std::sync::Arc;

use axum::{Extension, Json, Router};
use serde_json::{Value, json};

use crate::App;

#[derive(Clone)]
pub struct Document(Arc<Value>);

/// The API's routes, one of which describes them all.
pub fn described(base: &str) -> Router<App> {
    let (routes, document) = super::routes().split_for_parts();
    routes.layer(Extension(Document(Arc::new(completed(json!(document), base)))))
}

/// This description of the API
#[utoipa::path(get, path = "/api/openapi.json", tag = "server",
    responses((status = 200, description = "An OpenAPI document", body = Object)))]
pub async fn document(Extension(Document(document)): Extension<Document>) -> Json<Arc<Value>> {
    Json(document)
}

/// Adds what holds for every route.
fn completed(mut document: Value, base: &str) -> Value {
    document["info"] = json!({
        "title": "jobgauge",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Batch jobs, their verdicts and their series. Unknown values are null.",
    });
    document["servers"] = json!([{ "url": if base.is_empty() { "/" } else { base } }]);
    document["security"] = json!([{ "bearer": [] }, { "header": [] }]);
    document["components"]["securitySchemes"] = json!({
        "bearer": { "type": "http", "scheme": "bearer" },
        "header": { "type": "apiKey", "in": "header", "name": "X-Auth-Token" },
    });
    document["components"]["schemas"]["Failure"] = json!({
        "type": "object",
        "required": ["error"],
        "properties": { "error": { "type": "string", "description": "The cause" } },
    });
    for (path, operations) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in children(operations) {
            add_failures(path, &mut operation["responses"]);
            allow_empty_values(operation);
        }
    }
    super::usage::add_formats(&mut document["paths"]["/api/v1/usage"]["get"]["responses"]["200"]);
    free_unsigned(&mut document);
    document
}

fn add_failures(path: &str, responses: &mut Value) {
    responses["default"] = json!({ "description": "A failure: 401 without a valid token, 403 with one of the wrong role" });
    let content = if super::owns(path) {
        json!({ "application/json": { "schema": { "$ref": "#/components/schemas/Failure" } } })
    } else {
        responses["303"] = json!({ "description": "Without a token, to the login page" });
        json!({ "text/html": { "schema": { "type": "string" } } })
    };
    for (status, response) in responses.as_object_mut().into_iter().flatten() {
        if !status.starts_with(['2', '3']) && response["content"].is_null() {
            response["content"] = content.clone();
        }
    }
}

/// They count as absent. Text may be empty without saying so.
fn allow_empty_values(operation: &mut Value) {
    let parameters = operation.get_mut("parameters").and_then(Value::as_array_mut);
    for parameter in parameters.into_iter().flatten() {
        let kind = parameter["schema"]["type"].as_str();
        let is_no_text = matches!(kind, Some("integer" | "number" | "boolean"));
        if parameter["in"] == "query" && parameter["required"] != true && is_no_text {
            parameter["allowEmptyValue"] = true.into();
        }
    }
}

/// utoipa calls a `u32` an `int32`, which holds only half of them.
fn free_unsigned(part: &mut Value) {
    let is_signed = part["format"].as_str().is_some_and(|format| format.starts_with("int"));
    let is_misnamed = is_signed && part["minimum"].is_number();
    match part {
        Value::Array(items) => items.iter_mut().for_each(free_unsigned),
        Value::Object(fields) => {
            fields.retain(|name, _| !is_misnamed || name != "format");
            fields.values_mut().for_each(free_unsigned);
        }
        _ => {}
    }
}

fn children(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(|object| object.values_mut())
}
