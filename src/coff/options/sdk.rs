//! The folders of Microsoft's libraries, within a copy of Visual Studio and the Windows SDK.

use super::config::SdkOptions;
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, ByteSlice, Text, join};
use crate::coff::arch::Machine;
use crate::input::Files;

/// The folders come in the order of lld's search. As there, a part that is missing adds no folder.
pub fn library_folders(options: &SdkOptions, machine: Machine, files: &Files) -> Vec<BString> {
    let machine = machine.info();
    let in_sysroot = |path: &str| options.sysroot.map(|root| paths::in_folder(root, path));
    let mut folders = Vec::new();
    if let Some(dia_sdk) = options.dia_sdk.map(BString::from).or(in_sysroot("DIA SDK")) {
        folders.push(join!(dia_sdk, "/lib/", machine.dia_sdk_folder));
    }
    let tools = match (options.tools, in_sysroot("VC/Tools/MSVC")) {
        (Some(tools), _) => Some(tools.into()),
        (None, Some(versions)) => version_folder(versions.as_ref(), options.tools_version, files),
        (None, None) => None,
    };
    if let Some(tools) = tools {
        folders.push(join!(tools, "/lib/", machine.sdk_folder));
        folders.push(join!(tools, "/atlmfc/lib/", machine.sdk_folder));
    }
    if let Some(sdk) = options.sdk.map(BString::from).or(in_sysroot("Windows Kits/10"))
        && let Some(libraries) = version_folder(join!(sdk, "/Lib").as_ref(), options.sdk_version, files)
    {
        folders.push(join!(libraries, "/ucrt/", machine.sdk_folder));
        folders.push(join!(libraries, "/um/", machine.sdk_folder));
    }
    folders
}

/// The folder in `parent` that is named after `version`, or else after the highest one.
fn version_folder(parent: &BStr, version: Option<Text>, files: &Files) -> Option<BString> {
    if let Some(version) = version {
        return Some(paths::in_folder(parent, version));
    }
    let mut versions = Vec::new();
    for name in files.list(parent) {
        let numbers: Result<Vec<u32>, _> = name.to_str_lossy().split('.').map(str::parse).collect();
        if let Ok(numbers) = numbers {
            versions.push((numbers, name));
        }
    }
    let (_, name) = versions.into_iter().max()?;
    Some(paths::in_folder(parent, name))
}
