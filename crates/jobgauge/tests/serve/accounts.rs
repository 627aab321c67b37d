//! `user`, `token` and the account page, while the server runs.

use crate::Site;
use crate::site::PASSWORD;

/// Open to any person.
const API: &str = "/api/openapi.json";

#[test]
fn a_token_works_at_once_in_either_header_until_it_is_revoked() {
    let site = Site::serving();
    let tokens = ["ann", "bob", "cy", "cy"].map(|name| site.token(name, "user", &[]));
    site.anonymous().with("X-Auth-Token", &tokens[0]).get(API).expect(200);
    let listed = site.run(&["token", "list"], "").text();
    assert_eq!(listed.lines().count(), 5);
    assert!(!listed.contains(&tokens[0]));

    for (which, expected) in
        [("1", [401, 200, 200, 200]), (&tokens[1], [401, 401, 200, 200]), ("cy", [401; 4])]
    {
        site.run(&["token", "revoke", which], "").text();
        assert_eq!(tokens.each_ref().map(|token| site.bearer(token).get(API).status), expected);
    }
    assert!(site.run(&["token", "revoke", "1"], "").complaint().contains("no such token"));
    let expired = site.token("ann", "user", &["--expires", "0s"]);
    assert!(site.bearer(&expired).get(API).error(401).contains("expired"));
}

#[test]
fn a_change_on_the_command_line_ends_the_sessions() {
    let site = Site::serving();
    site.add_user("lea", "lead", &["--project", "chem", "--project", "bio,astro"]);
    assert!(site.run(&["user", "list"], "").text().contains("lea   lead  chem,bio,astro"));
    let token = site.visitor("lea", "user");
    for change in
        [&["password", "lea"][..], &["change", "lea", "--role", "user"], &["remove", "lea"]]
    {
        let lea = site.log_in("lea");
        site.run(&[&["user"], change].concat(), &format!("{PASSWORD}\r\n")).text();
        lea.get(API).expect(401);
    }
    token.get(API).expect(401);
    site.anonymous().log_in("lea", PASSWORD).expect(401);
}

#[test]
fn mistakes_are_named_and_a_short_password_only_warned_of() {
    let site = Site::new().without_engines();
    let added = site.run(&["user", "add", "ann", "--role", "user", "--data", "new/folder"], "pw\n");
    assert!(added.stderr.contains("easy to guess") && added.text().is_empty());
    assert!(site.path("new/folder").is_dir());
    site.add_user("ann", "user", &[]);
    for (args, stdin, cause) in [
        ("user add bob --role user", "", "on stdin"),
        ("user add bob --role user", "\n", "empty"),
        ("user add bob --role boss", "pw", "possible values"),
        ("user add ann --role admin", "pw", "has an account already"),
        ("user remove bob", "", "has no account; `token revoke`"),
        ("token create bob --role user --host n1", "", "--role node"),
        ("token create bob --role user --expires 9999999d", "", "--expires"),
        ("token create bob --role user --expires 90", "", "as in 90d"),
    ] {
        let complaint = site.run(&args.split(' ').collect::<Vec<_>>(), stdin).complaint();
        assert!(complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn a_new_password_takes_the_old_one_and_ends_the_other_sessions() {
    let site = Site::serving();
    site.add_user("ann", "user", &[]);
    let (ann, elsewhere) = (site.log_in("ann"), site.log_in("ann"));
    let change = |current, repeated| {
        let fields = [("current", current), ("password", "größer & neu"), ("repeated", repeated)];
        ann.submit("/account/password", &fields)
    };
    assert!(change("guess", "größer & neu").expect(403).text.contains("password is wrong"));
    assert!(change(PASSWORD, "other").expect(400).text.contains("differ"));
    let changed = change(PASSWORD, "größer & neu").expect(303);
    ann.with("Cookie", &changed.cookie()).get(API).expect(200);
    elsewhere.get(API).expect(401);
    site.anonymous().log_in("ann", "größer & neu").expect(303);
}

#[test]
fn people_make_and_revoke_their_own_tokens_and_tokens_cannot() {
    let site = Site::serving();
    let [ann, bob] = ["ann", "bob"].map(|name| {
        site.add_user(name, "user", &[]);
        site.log_in(name)
    });
    let page = ann.submit("/account/tokens", &[("label", "<laptop>"), ("days", "30")]).expect(200);
    let token = site.bearer(&format!("jg1_{}", page.between("jg1_", "<").next().unwrap()));
    token.get(API).expect(200);
    let page = ann.get("/account").text;
    assert!(page.contains("laptop") && !page.contains("<laptop>") && !page.contains("jg1_"));
    assert!(!bob.get("/account").text.contains("laptop"));

    token.submit("/account/tokens", &[]).expect(403);
    token.submit("/account/password", &[("password", "x"), ("repeated", "x")]).expect(403);
    bob.post("/account/tokens/1/revoke", "").expect(404);
    ann.post("/account/tokens/1/revoke", "").expect(303);
    token.get(API).expect(401);
}
