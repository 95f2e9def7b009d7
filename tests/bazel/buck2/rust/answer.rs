extern crate proc_macro;

use proc_macro::TokenStream;

#[proc_macro]
pub fn text(_: TokenStream) -> TokenStream {
    r#"c"42""#.parse().unwrap()
}
