// Each function asks for memory in one way. `--cfg own` adds an allocator with a pool.
use std::alloc::{alloc, alloc_zeroed, realloc, Layout};

#[cfg(own)]
mod own {
    use std::alloc::{GlobalAlloc, Layout, System};

    struct Pool;
    static mut ROOM: [u64; 512] = [0; 512];
    static mut USED: usize = 0;

    unsafe impl GlobalAlloc for Pool {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            if layout.size() != 24 || USED > 500 {
                return System.alloc(layout);
            }
            USED += 3;
            (std::ptr::addr_of_mut!(ROOM) as *mut u64).add(USED - 3).cast()
        }

        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }

    #[global_allocator]
    static POOL: Pool = Pool;
}

static mut KEPT: *const u8 = std::ptr::null();

fn keep(block: *mut u8) -> *mut u8 {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(KEPT), block) };
    block
}

#[no_mangle]
#[inline(never)]
fn by_box() {
    keep(Box::into_raw(Box::new([1u64; 3])).cast());
}

#[no_mangle]
#[inline(never)]
fn by_vector() {
    keep(Vec::<u32>::with_capacity(25).as_mut_ptr().cast());
}

#[no_mangle]
#[inline(never)]
fn by_zeroed() {
    keep(unsafe { alloc_zeroed(Layout::from_size_align(40, 8).unwrap()) });
}

#[no_mangle]
#[inline(never)]
fn by_aligned_growth() {
    let layout = Layout::from_size_align(128, 128).unwrap();
    keep(unsafe { realloc(keep(alloc(layout)), layout, 512) });
}

fn main() {
    for _ in 0..3 {
        by_box();
        by_vector();
        by_zeroed();
        by_aligned_growth();
    }
}
