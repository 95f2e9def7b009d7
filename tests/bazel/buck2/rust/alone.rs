fn main() {
    let has_panicked = std::thread::spawn(|| panic!()).join().is_err();
    println!("{has_panicked}");
}
