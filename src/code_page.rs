//! The encodings in which Windows programs other than ours read and print paths. Elsewhere a path
//! is the same bytes for every program.

use std::ffi::{OsStr, OsString};

/// One of the two legacy encodings of a Windows system.
#[derive(Clone, Copy)]
pub(crate) enum CodePage {
    /// Programs get their arguments and read their files in it.
    Ansi,
    /// cmd reads scripts in it.
    Oem,
    /// Free Pascal's runtime prints in it. Without a console it is `Ansi`.
    Console,
}

#[cfg(not(windows))]
impl CodePage {
    pub(crate) fn encode(self, text: &OsStr) -> Vec<u8> {
        text.as_encoded_bytes().to_vec()
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> OsString {
        crate::text::os_string(bytes)
    }
}

#[cfg(windows)]
impl CodePage {
    fn number(self) -> u32 {
        use windows_sys::Win32::Globalization::{CP_ACP, CP_OEMCP};
        match self {
            CodePage::Ansi => CP_ACP,
            CodePage::Oem => CP_OEMCP,
            // SAFETY: the call takes no arguments.
            CodePage::Console => unsafe {
                windows_sys::Win32::System::Console::GetConsoleOutputCP()
            },
        }
    }

    pub(crate) fn encode(self, text: &OsStr) -> Vec<u8> {
        use std::os::windows::ffi::OsStrExt;
        use std::ptr::{null, null_mut};
        let wide: Vec<u16> = text.encode_wide().collect();
        let mut bytes = vec![0; 4 * wide.len()];
        // SAFETY: each buffer is passed with its own length.
        let length = unsafe {
            windows_sys::Win32::Globalization::WideCharToMultiByte(
                self.number(),
                0,
                wide.as_ptr(),
                wide.len() as i32,
                bytes.as_mut_ptr(),
                bytes.len() as i32,
                null(),
                null_mut(),
            )
        };
        bytes.truncate(length as usize);
        bytes
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> OsString {
        let mut wide = vec![0; bytes.len()];
        // SAFETY: each buffer is passed with its own length.
        let length = unsafe {
            windows_sys::Win32::Globalization::MultiByteToWideChar(
                self.number(),
                0,
                bytes.as_ptr(),
                bytes.len() as i32,
                wide.as_mut_ptr(),
                wide.len() as i32,
            )
        };
        std::os::windows::ffi::OsStringExt::from_wide(&wide[..length as usize])
    }
}
