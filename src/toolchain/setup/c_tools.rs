//! Sets up a C compiler, CMake or Meson. Each function returns advice on what the user has left to do.

use super::trial::{Trial, check_is_by_held, execute};
use crate::base::diag::Result;
use crate::base::sys::Mode;

pub fn set_up_compiler(trial: &Trial, compiler: &str) -> Result<String> {
    let source = trial.in_project("main.c");
    let program = trial.in_project("trial");
    execute(compiler, &[trial.trial_flag().into(), source.into(), "-o".into(), (&program).into()])?;
    check_is_by_held(compiler, &program)?;
    let flag = trial.real_flag();
    Ok(format!("Add this flag to every link, as LDFLAGS does:\n\n    {}", shell_words::quote(&flag)))
}

pub fn set_up_cmake(trial: &mut Trial) -> Result<String> {
    let settings = trial
        .write_settings("held", ".cmake", Mode::Data, |flag| format!("add_link_options(\"{flag}\")\n"))?;
    let trial_option = format!("-DCMAKE_TOOLCHAIN_FILE={}", settings.for_trial);
    let project = trial.project.path();
    let build = trial.in_project("build");
    execute("cmake", &[trial_option.into(), "-S".into(), project.into(), "-B".into(), (&build).into()])?;
    execute("cmake", &["--build".into(), (&build).into()])?;
    check_is_by_held("cmake", &build.join("trial"))?;
    let option = format!("-DCMAKE_TOOLCHAIN_FILE={}", settings.real);
    Ok(format!("Configure a new build folder with:\n\n    cmake {}", shell_words::quote(&option)))
}

pub fn set_up_meson(trial: &mut Trial) -> Result<String> {
    let settings = trial.write_settings("held", ".ini", Mode::Data, |flag| {
        format!("[built-in options]\nc_link_args = ['{flag}']\ncpp_link_args = ['{flag}']\n")
    })?;
    let trial_option = format!("--native-file={}", settings.for_trial);
    let project = trial.project.path();
    let build = trial.in_project("build");
    execute("meson", &["setup".into(), trial_option.into(), (&build).into(), project.into()])?;
    execute("meson", &["compile".into(), "-C".into(), (&build).into()])?;
    check_is_by_held("meson", &build.join("trial"))?;
    let option = format!("--native-file={}", settings.real);
    Ok(format!("Configure a new build folder with:\n\n    meson setup {}", shell_words::quote(&option)))
}
