//! The administrators' pages.

use crate::site::PASSWORD;
use crate::{Site, Visitor};

fn with_admin() -> (Site, Visitor) {
    let site = Site::serving();
    site.add_user("root", "admin", &[]);
    let root = site.log_in("root");
    (site, root)
}

/// The oldest first.
fn audited(site: &Site) -> Vec<String> {
    let log = site.store().catalogue.audit_log(None, 100).unwrap();
    log.iter().rev().map(|it| format!("{} {} {}", it.actor, it.action, it.subject)).collect()
}

#[test]
fn a_user_is_added_changed_disabled_and_removed() {
    let (site, root) = with_admin();
    let new = [("name", "<ann>"), ("role", "user"), ("password", "first password")];
    root.submit("/admin/users", &new).expect(303);
    assert!(root.submit("/admin/users", &new).expect(400).text.contains("has an account already"));
    assert!(!root.get("/admin").expect(200).text.contains("<ann>"));
    let change = |fields: &[(&str, &str)]| root.submit("/admin/user?name=%3Cann%3E", fields);

    change(&[("change", "password"), ("password", PASSWORD)]).expect(303);
    change(&[("change", "rights"), ("role", "lead"), ("projects", "chem, bio")]).expect(303);
    change(&[("change", "rights"), ("role", "node"), ("projects", "")]).expect(400);
    change(&[("change", "address"), ("address", "a@b\nBcc: c")]).expect(400);
    let (session, token) = (site.log_in("<ann>"), site.visitor("<ann>", "lead"));
    assert!(session.get("/account").text.contains(r#"class="tag">bio<"#));

    change(&[("change", "disable")]).expect(303);
    assert_eq!([&session, &token].map(|ann| ann.get("/api/v1/jobs").status), [401, 401]);
    assert!(site.anonymous().log_in("<ann>", PASSWORD).expect(403).text.contains("disabled"));
    change(&[("change", "enable")]).expect(303);
    token.get("/api/v1/jobs").expect(200);
    change(&[("change", "remove")]).expect(303);
    change(&[("change", "enable")]).expect(404);

    let actions = "user-added password-set user-changed user-disabled user-enabled user-removed";
    let expected = actions.split(' ').map(|action| format!("root {action} <ann>"));
    assert_eq!(audited(&site), Vec::from_iter(expected));
}

#[test]
fn the_last_administrator_cannot_lock_themselves_out() {
    let (_site, root) = with_admin();
    for change in ["rights", "disable", "remove"] {
        let fields = [("change", change), ("role", "support"), ("projects", "")];
        let refusal = root.submit("/admin/user?name=root", &fields).expect(400);
        assert!(refusal.text.contains("is the last administrator"));
    }
}

#[test]
fn a_token_is_shown_once_and_cannot_make_another() {
    let (site, root) = with_admin();
    let fields = [("name", "script"), ("role", "admin"), ("days", "30")];
    let page = root.submit("/admin/tokens", &fields).expect(200);
    let token = page.between(r#"id="token">"#, "<").next().unwrap();
    assert!(!site.bearer(token).get("/admin/tokens").expect(200).text.contains(token));
    site.bearer(token).submit("/admin/tokens", &fields).expect(403);
    root.post("/admin/tokens/1/revoke", "").expect(303);
    site.bearer(token).get("/api/v1/jobs").expect(401);
    assert_eq!(audited(&site), ["root token-created script", "root token-revoked script"]);
}

#[test]
fn a_grant_is_checked_listed_and_removed() {
    let (site, root) = with_admin();
    let add = |units, to| {
        let fields =
            [("project", "chem"), ("service_units", units), ("from", "2026-01-01"), ("to", to)];
        root.submit("/admin/grants", &fields)
    };
    assert_eq!(add("NaN", "2026-12-31").expect(400).field("project"), "chem");
    assert!(add("5000", "2025-12-31").expect(400).text.contains("before it begins"));
    add("5000", "2026-12-31").expect(303);
    let is_listed = || root.get("/admin/grants").text.contains("2026-01-01 to 2026-12-31");
    assert!(is_listed());
    root.post("/admin/grants/1/remove", "").expect(303);
    assert!(!is_listed());
    assert_eq!(audited(&site), ["root grant-added chem", "root grant-removed chem"]);
}

#[test]
fn the_notice_is_text_on_every_page_until_it_is_taken_down() {
    let (site, root) = with_admin();
    let ann = site.visitor("ann", "user");
    let pages =
        || [ann.get("/"), ann.get("/jobs"), ann.get("/nowhere"), site.anonymous().get("/login")];
    root.submit("/admin/notice", &[("words", "Down on <i>Tuesday")]).expect(303);
    assert!(
        pages().iter().all(|page| page.text.contains("Down on") && !page.text.contains("<i>Tu"))
    );
    root.submit("/admin/notice", &[("words", &"x".repeat(501))]).expect(400);
    root.submit("/admin/notice", &[("words", "")]).expect(303);
    assert!(pages().iter().all(|page| !page.text.contains("Down on")));
}
