//! The files that LLVM's options name.

use super::cache;
use crate::base::diag::Result;
use crate::base::sys::Bytes;
use crate::base::text::BString;
use crate::input::Files;

/// LLVM opens its profiles itself, but they are inputs of the link all the same. They and the `optimizer` also decide
/// which cached objects may be used.
pub fn complete_llvm_options<'a>(
    options: &mut [BString],
    optimizer: Bytes<'a>,
    input_files: &mut Files<'a>,
) -> Result<()> {
    let generates = options.iter().any(|option| option == "cs-profile-generate");
    let mut files = Vec::new();
    for option in options.iter() {
        let mut profile = option.strip_prefix(b"sample-profile=");
        // While a profile is being generated, its path names an output of the program.
        if profile.is_none() && !generates {
            profile = option.strip_prefix(b"cs-profile-path=");
        }
        if let Some(path) = profile {
            files.push(input_files.read(path.into(), "the plugin")?);
        }
    }
    files.push(optimizer);
    cache::separate(options, &files);
    Ok(())
}
