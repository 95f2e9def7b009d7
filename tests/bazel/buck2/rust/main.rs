fn main() {
    println!("{} {}", binding::parse(answer::text!()), binding::parse(c"none"));
}

#[test]
fn an_exception_is_caught() {
    assert_eq!(binding::parse(c"none"), 0);
}
