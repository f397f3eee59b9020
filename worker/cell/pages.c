#include "worker/cell/pages.h"

#include <malloc.h>
#include <sys/mman.h>

#include "base/base.h"

#define HUGE_PAGE_BYTES (2 * MIB)
#define CHUNK_BYTES_MIN 32

/* The linker defines these: where the program begins, where its code ends, and where its constants
 * end. */
extern char program_start[] __asm__("__executable_start");
extern char code_end[] __asm__("etext");
extern char writable_start[] __asm__("__init_array_start");

/* A fork does not copy the page tables of a mapped file, so every cell would fault the program's
 * code in again. An anonymous huge page is inherited as one entry. */
static void move_code_to_huge_pages(void)
{
    size_t size = roundup(code_end - program_start, HUGE_PAGE_BYTES);
    if ((uintptr_t)program_start % HUGE_PAGE_BYTES != 0 || program_start + size > writable_start)
        return;
    size_t area_size = size + HUGE_PAGE_BYTES;
    char *area = mmap(NULL, area_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return;
    char *copy = area + (HUGE_PAGE_BYTES - (uintptr_t)area % HUGE_PAGE_BYTES) % HUGE_PAGE_BYTES;
    if (madvise(copy, size, MADV_HUGEPAGE) == 0) {
        memcpy(copy, program_start, size);
        if (mprotect(copy, size, PROT_READ | PROT_EXEC) == 0)
            mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, program_start);
    }
    munmap(area, area_size);
}

/* Each free chunk that malloc would look at lies on a page of its own, which a cell must copy. */
static void use_up_free_chunks(void)
{
    /* Without `volatile`, the compiler would drop the calls. */
    static void *volatile taken;
    struct mallinfo2 heap = mallinfo2();
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): they are meant to stay taken.
    for (size_t i = 0; i < (heap.fordblks - heap.keepcost) / CHUNK_BYTES_MIN; i++)
        taken = malloc(1);
    (void)taken;
}

void pages_prepare_for_forks(void)
{
    move_code_to_huge_pages();
    use_up_free_chunks();
}
