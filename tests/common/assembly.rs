//! Assembly for either target, for cases that need exact sections.

use super::Case;

/// A global function in a section of its own, `.text.NAME`.
pub fn function(name: &str, body: &str) -> String {
    format!(
        ".section .text.{name},\"ax\",@progbits\n.globl {name}\n.type {name},@function\n\
         {name}:\n{body}\nret\n.size {name},.-{name}\n"
    )
}

impl Case {
    /// The instruction that calls `name`.
    pub fn call(&self, name: &str) -> String {
        format!("{} {name}\n", self.pick("call", "bl"))
    }

    /// Makes `start.o`, whose `_start` calls `callees` and exits with 0.
    pub fn start(&self, callees: &[&str]) {
        let calls: String = callees.iter().map(|name| self.call(name)).collect();
        let exit = self.pick("mov $60,%eax; xor %edi,%edi; syscall", "mov x8,93; mov x0,0; svc 0");
        self.gcc("start.s", &function("_start", &(calls + exit)));
    }
}
