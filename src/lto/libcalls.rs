//! The functions that a code generator may call although the intermediate code does not.
//!
//! A plugin compiles once, so a member of intermediate code cannot be extracted afterwards. As in lld, one
//! that defines such a function is extracted beforehand.

/// GCC requires these even of a freestanding environment.
const MEMORY: &str = "memcmp memcpy memmove memset";

/// The C library's functions that GCC knows as built-in ones. It leaves calls of these out of its table of symbols.
const BUILT_IN: &str = "_Exit _exit abort abs aligned_alloc bcmp bcopy bzero calloc dcgettext dgettext execl execle execlp \
                        execv execve execvp exit ffs ffsl ffsll fork fprintf fprintf_unlocked fputc fputc_unlocked fputs \
                        fputs_unlocked free fscanf fwrite fwrite_unlocked gettext imaxabs index isalnum isalpha isascii \
                        isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit labs llabs malloc \
                        memchr memcmp memcpy memmove mempcpy memset posix_memalign printf printf_unlocked putc \
                        putc_unlocked putchar putchar_unlocked puts puts_unlocked realloc rindex scanf snprintf sprintf \
                        sscanf stpcpy stpncpy strcasecmp strcat strchr strcmp strcpy strcspn strdup strfmon strftime strlen \
                        strncasecmp strncat strncmp strncpy strndup strnlen strpbrk strrchr strspn strstr toascii tolower \
                        toupper towlower towupper vfprintf vfscanf vprintf vscanf vsnprintf vsprintf vsscanf";

/// Each also has forms that end in `f` and `l`.
const MATH: &str = "acos asin atan atan2 cbrt ceil copysign cos cosh exp exp10 exp2 floor fma fmax fmin fmod \
                    frexp ldexp llrint llround log log10 log2 lrint lround modf nearbyint pow rint round \
                    roundeven sin sincos sinh sqrt tan tanh trunc";

const OTHERS: &str = "bcmp _Unwind_Resume __clear_cache __morestack __tls_get_addr";

const PREFIXES: &str =
    "__aarch64_ __atomic_ __emutls_ __fix __float __gnu_f2h __gnu_h2f __stack_chk_ __sync_";

/// The runtime library's arithmetic is named by a mode and a count of operands, as in `__divti3`.
const MODES: &str = "si di ti hf bf sf df xf tf";

fn is_among(names: &str, name: &[u8]) -> bool {
    names.split_whitespace().any(|known| known.as_bytes() == name)
}

/// Whether GCC's code generator may call `name`.
pub fn is_for_gcc(name: &[u8]) -> bool {
    name.starts_with(b"mem") && is_among(MEMORY, name)
}

/// Whether `name` is one of [`BUILT_IN`]. `_FORTIFY_SOURCE` gives many of them a form such as `__memcpy_chk`.
pub fn is_built_into_gcc(name: &[u8]) -> bool {
    let unchecked = name.strip_prefix(b"__").and_then(|name| name.strip_suffix(b"_chk"));
    !name.starts_with(b"_Z") && is_among(BUILT_IN, unchecked.unwrap_or(name))
}

/// Whether LLVM's code generator may call `name`.
pub fn is_for_llvm(name: &[u8]) -> bool {
    match name {
        [b'_', b'Z', ..] => false,
        [b'_', b'_', .., first, second, b'2'..=b'4'] if is_among(MODES, &[*first, *second]) => true,
        [stem @ .., b'f' | b'l'] if is_among(MATH, stem) => true,
        _ => {
            [MEMORY, MATH, OTHERS].iter().any(|names| is_among(names, name))
                || PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix.as_bytes()))
        }
    }
}
