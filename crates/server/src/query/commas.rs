//! Values with commas between them, in which `\,` is a comma of the value's own.

pub fn values_of(list: &str) -> Vec<String> {
    let mut values = Vec::<String>::new();
    for piece in list.split(',') {
        match values.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.extend([",", piece]);
            }
            None => values.push(piece.into()),
        }
    }
    values
}

/// As one value of a list.
pub fn listed(value: &str) -> String {
    value.replace(',', "\\,")
}

#[test]
fn any_name_comes_back_whole() {
    let names = ["a,b", r"DOMAIN\c", r"d\,e", ",", "f"];
    assert_eq!(values_of(&names.map(listed).join(",")), names);
}
