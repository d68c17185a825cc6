//! The system calls of 32-bit programs are refused, held and journaled like any others.

use super::*;

/// `call` makes a system call as a 32-bit program does, and `low` puts a text where that can name it.
const PRELUDE: &str = "import ctypes, mmap, os
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x40, 7)
start = ctypes.addressof(ctypes.c_char.from_buffer(page))
def low(text):
    at = start + page.tell(); page.write(text + bytes(1)); return at
call = ctypes.CFUNCTYPE(*[ctypes.c_int] * 5)(low(bytes.fromhex('53 89f8 89f3 87ca cd80 5b c3')))
OPEN, UNLINK, CHMOD, SOCKETCALL, SOCKET, AF_VSOCK = 5, 10, 15, 102, 359, 40";

#[test]
fn a_32_bit_call_is_judged_and_undone_like_its_twin() {
    let (Some(world), Some((_folder, outside))) = (contained(), elsewhere()) else {
        return;
    };
    let probe = format!("{PRELUDE}\nprint(call(20, 0, 0, 0) == os.getpid())");
    world.put("../probe.py", probe);
    if world.sh("python3 ../probe.py || true").trim() != "True" {
        return skip("this kernel runs no 32-bit programs");
    }
    world.put(".redraftignore", "hidden\n");
    world.put(".gitignore", "old\n");
    for name in ["hidden", "old"] {
        world.put(name, "x");
    }
    let outside = world.put(outside.join("f"), "x");
    let run = world.turn([python(&format!(
        "{PRELUDE}
print([result >= 0 for result in [
    call(OPEN, low(b'new'), os.O_WRONLY | os.O_CREAT, 0o644),
    call(UNLINK, low(b'old'), 0, 0),
    call(SOCKET, 2, 1, 0),
    call(OPEN, low(b'hidden'), 0, 0),
    call(CHMOD, low(b{outside:?}), 0, 0),
]], call(SOCKET, AF_VSOCK, 1, 0), call(SOCKETCALL, 1, 0, 0))"
    ))]);
    assert_has(&run.outputs()[0], "[True, True, True, False, False] -1 -1");
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(
        world.entries(),
        [".gitignore", ".redraftignore", "hidden", "old"]
    );
}
