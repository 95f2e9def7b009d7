//! Clang's driver for macOS. It adds no start files, and only two libraries, so it needs no held.toml.

use serde::Deserialize;

use super::request::Request;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::cli::compiler::Language;
use crate::cli::{OutputKind, darwin};
use crate::input::{self, Files};

/// The flags that Clang hands to the linker as they are, by the number of their values.
const FOR_THE_LINKER: [(usize, &str); 3] = [
    (
        0,
        "-ObjC -Z -all_load -arch_errors_fatal -bind_at_load -bundle -dead_strip -dynamic -flat_namespace \
         -force_cpusubtype_ALL -force_flat_namespace -headerpad_max_install_names -multi_module -no_dead_strip_inits_and_terms \
         -noall_load -single_module -twolevel_namespace -w -whatsloaded -why_load -whyload",
    ),
    (
        1,
        "-F -allowable_client -bundle_loader -client_name -compatibility_version -current_version -dylib_file \
         -exported_symbols_list -filelist -force_load -framework -image_base -init -install_name -multiply_defined \
         -pagezero_size -read_only_relocs -reexport_framework -reexport_library -seg1addr -sub_library -sub_umbrella \
         -umbrella -undefined -unexported_symbols_list -weak_framework -weak_library -weak_reference_mismatches",
    ),
    (3, "-sectalign -sectcreate -sectorder -segcreate -segprot"),
];
const JOINED_FOR_THE_LINKER: [&str; 3] = ["-F", "-reexport-l", "-weak-l"];

/// The flags that stand for others of the linker's.
const TRANSLATED: [(&str, &[&str]); 8] = [
    ("-fPIE", &["-pie"]),
    ("-fapplication-extension", &["-application_extension"]),
    ("-fno-PIE", &["-no_pie"]),
    ("-fno-pie", &["-no_pie"]),
    ("-fobjc-arc", OBJC_RUNTIME),
    ("-fobjc-link-runtime", OBJC_RUNTIME),
    ("-fpie", &["-pie"]),
    ("-rdynamic", &["-export_dynamic"]),
];
const OBJC_RUNTIME: &[&str] = &["-framework", "Foundation", "-lobjc"];

/// No Mac with this processor has run an older system, and Clang raises a lower version to it.
const FIRST_ON_ARM64: u32 = 11;

#[derive(Default)]
pub struct DarwinLink {
    triple: Option<String>,
    cpus: Vec<BString>,
    minimum: Option<BString>,
    sdk: Option<BString>,
    /// The other arguments, in terms that the driver has on every system.
    pub driver_arguments: Vec<BString>,
}

#[derive(Deserialize)]
struct SdkSettings {
    #[serde(rename = "Version")]
    version: String,
}

impl DarwinLink {
    /// Gives `None` unless the arguments name a target of Apple's.
    pub fn recognise(args: &[BString]) -> Option<Self> {
        let mut link = Self::default();
        let mut rest = args;
        while !rest.is_empty() {
            rest = &rest[link.take(rest)..];
        }
        let is_for_apple =
            link.triple.as_ref().map_or(!link.cpus.is_empty(), |triple| triple.contains("-apple-"));
        if is_for_apple { Some(link) } else { None }
    }

    /// Takes the first of `args`, and gives how many that has used.
    fn take(&mut self, args: &[BString]) -> usize {
        let flag = args[0].to_str_lossy();
        let is_among = |names: &str| names.split(' ').any(|name| name == flag);
        if let Some(&(count, _)) = FOR_THE_LINKER.iter().find(|(_, names)| is_among(names))
            && let Some(words) = args.get(..=count)
        {
            self.pass_on(words);
            return words.len();
        }
        if let Some(value) = args.get(1)
            && self.take_value(&flag, value)
        {
            return 2;
        }
        if JOINED_FOR_THE_LINKER.iter().any(|prefix| flag.starts_with(prefix)) {
            self.pass_on(&args[..1]);
        } else if let Some((_, words)) = TRANSLATED.iter().find(|(name, _)| *name == flag) {
            self.pass_on(words);
        } else if let Some(("-mmacos-version-min" | "-mmacosx-version-min", version)) = flag.split_once('=') {
            self.minimum = Some(version.into());
        } else if let Some(triple) = flag.strip_prefix("--target=") {
            self.take_value("-target", &triple.into());
        } else if let Some(folder) = args[0].strip_prefix(b"-isysroot") {
            self.sdk = Some(folder.into());
        } else if flag == "-dynamiclib" {
            self.driver_arguments.push("-shared".into());
        } else {
            self.driver_arguments.push(args[0].clone());
        }
        1
    }

    /// Gives whether `flag` is one that this takes with its value.
    fn take_value(&mut self, flag: &str, value: &BString) -> bool {
        match flag {
            "-target" => {
                self.triple = Some(value.to_string());
                self.driver_arguments.push(join!("--target=", value));
            }
            "-arch" => self.cpus.push(value.clone()),
            "-isysroot" => self.sdk = Some(value.clone()),
            "-iframework" => self.pass_on(&[join!("-F", value)]),
            "-Xlinker" | "--for-linker" => self.pass_on(&[value]),
            _ => return false,
        }
        true
    }

    fn pass_on(&mut self, words: &[impl AsRef<[u8]>]) {
        for word in words {
            self.driver_arguments.extend(["-Xlinker".into(), word.as_ref().into()]);
        }
    }

    pub fn link_arguments(&self, request: &Request, files: &mut Files) -> Result<Vec<BString>> {
        if let Some(name) = request.runtimes.names().first() {
            return Err(Error::Usage(format!(
                "for macOS, held cc cannot do {name}; link through the compiler, with held as its linker"
            )));
        }
        let mut args = Vec::from(darwin::FLAVOR.map(BString::from));
        match request.output_kind(OutputKind::Pie) {
            OutputKind::Shared => args.push("-dylib".into()),
            OutputKind::Relocatable => args.push("-r".into()),
            OutputKind::Static | OutputKind::StaticPie => args.push("-static".into()),
            OutputKind::Pie | OutputKind::NoPie => {}
        }
        let cpus = self.cpus();
        for cpu in &cpus {
            args.extend(["-arch".into(), cpu.clone()]);
        }
        let minimum = self.minimum_version(&cpus[0])?;
        if let Some(sdk) = request.sysroot.as_ref().or(self.sdk.as_ref()) {
            args.extend(["-syslibroot".into(), sdk.clone()]);
        }
        let sdk_version = match &self.sdk {
            Some(sdk) => version_of_sdk(sdk.as_ref(), files)?,
            None => None,
        };
        args.extend([
            "-platform_version".into(),
            "macos".into(),
            minimum.clone(),
            sdk_version.unwrap_or(minimum),
        ]);
        args.extend(["-o".into(), request.output().into()]);
        args.extend(request.config.iter().map(|path| join!("--config=", path)));
        args.extend_from_slice(&request.flags);
        args.extend(request.flags_for_lto());
        args.extend_from_slice(&request.library_dirs);
        for input in &request.inputs {
            args.push(if input == "-lstdc++" { "-lc++".into() } else { input.clone() });
        }
        args.extend_from_slice(&request.scripts);
        if !request.no_default_libraries {
            if request.language == Language::Cxx && !request.no_cxx_library {
                args.push("-lc++".into());
            }
            args.push("-lSystem".into());
        }
        Ok(args)
    }

    /// There is at least one. The linker refuses two that differ.
    fn cpus(&self) -> Vec<BString> {
        match self.triple.as_ref().and_then(|triple| triple.split('-').next()) {
            Some(cpu) if self.cpus.is_empty() => vec![cpu.replace("aarch64", "arm64").into()],
            _ => self.cpus.clone(),
        }
    }

    /// As in Clang, a version in the triple wins over that of a flag.
    fn minimum_version(&self, cpu: &BString) -> Result<BString> {
        let system = self.triple.as_ref().and_then(|triple| triple.splitn(3, '-').nth(2)).unwrap_or("macos");
        let in_triple = system.strip_prefix("macosx").or(system.strip_prefix("macos"));
        if in_triple.is_none() && !system.starts_with("darwin") {
            return Err(Error::Usage(format!(
                "of Apple's platforms, held links for macos alone, and not for {system}"
            )));
        }
        let Some(version) =
            in_triple.filter(|version| !version.is_empty()).map(BString::from).or(self.minimum.clone())
        else {
            let cure = "pass -mmacos-version-min=13, or a target such as arm64-apple-macos13";
            return Err(Error::Usage(format!(
                "held cc needs the oldest macOS that is to run the output; {cure}"
            )));
        };
        let major = version.to_str_lossy().split('.').next().and_then(|major| major.parse::<u32>().ok());
        if cpu == "arm64" && major.is_some_and(|major| major < FIRST_ON_ARM64) {
            return Ok(FIRST_ON_ARM64.to_string().into());
        }
        Ok(version)
    }
}

/// The system's libraries change their behaviour by the version of the SDK that a program records.
fn version_of_sdk(sdk: &BStr, files: &mut Files) -> Result<Option<BString>> {
    let path = paths::in_folder(paths::without_final_separators(sdk), "SDKSettings.json");
    let path = BStr::new(&path);
    if !input::is_file(files, path) {
        return Ok(None);
    }
    let text = input::utf8(path, files.read(path, "the SDK")?)?;
    let settings: SdkSettings = serde_json::from_str(text).map_err(|error| Error::bad_file(path, error))?;
    Ok(Some(settings.version.into()))
}
