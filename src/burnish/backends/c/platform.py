"""What the C asks of its platform, and the IR cannot say: memory from `malloc`, and threads from OpenMP."""

ALLOCATOR = """
    #ifdef __linux__
    #include <sys/mman.h>
    #endif
    #ifndef BURNISH_CACHE_BYTES
    #define BURNISH_CACHE_BYTES ((size_t)256 << 20)
    #endif

    /* Fresh pages are dear, so large blocks are kept for the next call. A block starts with its size. */
    enum { BLOCK_HEADER = 16, CACHED_FROM = 64 << 10, HUGE_FROM = 4 << 20, CACHE_PLACES = 32 };
    static size_t *cache[CACHE_PLACES], cache_bytes, cache_turn;

    static size_t *cache_swap(size_t place, size_t *block) {
        if (block) __atomic_add_fetch(&cache_bytes, *block, __ATOMIC_RELAXED);
        block = __atomic_exchange_n(&cache[place % CACHE_PLACES], block, __ATOMIC_ACQ_REL);
        if (block) __atomic_sub_fetch(&cache_bytes, *block, __ATOMIC_RELAXED);
        return block;
    }

    __attribute__((destructor)) static void cache_empty(void) {
        for (size_t place = 0; place < CACHE_PLACES; place++) free(cache_swap(place, NULL));
    }

    __attribute__((unused, noinline)) static uintptr_t allocate(uint64_t size, bool zeroed) {
        if (size > PTRDIFF_MAX - BLOCK_HEADER) return 0;
        for (size_t place = 0; size >= CACHED_FROM && place < CACHE_PLACES; place++) {
            size_t *const block = __atomic_load_n(&cache[place], __ATOMIC_RELAXED) ? cache_swap(place, NULL) : NULL;
            if (block && *block >= size && *block - size <= size / 4) {
                if (zeroed) memset((char *)block + BLOCK_HEADER, 0, (size_t)size);
                return (uintptr_t)block + BLOCK_HEADER;
            }
            if (block) free(cache_swap(place, block));
        }
        size_t *const block = zeroed ? calloc((size_t)size + BLOCK_HEADER, 1) : malloc((size_t)size + BLOCK_HEADER);
        if (!block) return 0;
        *block = (size_t)size;
    #ifdef MADV_HUGEPAGE
        const uintptr_t page = ((uintptr_t)block + 4095) & ~(uintptr_t)4095;
        if (size >= HUGE_FROM) madvise((void *)page, (size_t)size - 4096, MADV_HUGEPAGE);
    #endif
        return (uintptr_t)block + BLOCK_HEADER;
    }

    __attribute__((unused, noinline)) static void deallocate(uintptr_t address) {
        size_t *block = (size_t *)(address - BLOCK_HEADER);
        if (*block >= CACHED_FROM && *block <= BURNISH_CACHE_BYTES / 2) {
            for (size_t tries = 0; tries < CACHE_PLACES; tries++) {
                if (__atomic_load_n(&cache_bytes, __ATOMIC_RELAXED) + *block <= BURNISH_CACHE_BYTES) break;
                free(cache_swap(__atomic_add_fetch(&cache_turn, 1, __ATOMIC_RELAXED), NULL));
            }
            for (size_t place = 0; block && place < CACHE_PLACES; place++) block = cache_swap(place, block);
        }
        free(block);
    }
"""

SPLIT = """
    #ifdef _OPENMP
    #include <omp.h>
    #endif
    #ifndef THREADS
    #define THREADS omp_get_max_threads()
    #endif
    typedef int range_function(uint64_t *details, const void *shared, uint64_t begin, uint64_t end);

    /* Run ranges that cover 0 to `count`, on threads if `work` cycles are worth it. The lowest range's error counts. */
    static int split(
        uint64_t *details, range_function *run, const void *shared, int64_t count, int64_t work, int64_t grain) {
    #ifdef _OPENMP
        if (work < 0) work = -work; /* It is only a guess. */
        const int threads = work >= 20000 && count > grain && !omp_in_parallel() ? THREADS : 1;
        if (threads > 1) {
            const int64_t grains = (count - 1) / grain + 1, wanted = (int64_t)threads * (work >= 400000 ? 8 : 1);
            const int64_t size = ((grains - 1) / wanted + 1) * grain, ranges = (count - 1) / size + 1;
            int64_t failed = ranges;
            int status = 0;
    #pragma omp parallel for schedule(dynamic) num_threads(threads)
            for (int64_t range = 0; range < ranges; range++) {
                const int64_t begin = range * size, end = count - begin < size ? count : begin + size;
                uint64_t own[DETAILS] = {0};
                const int outcome = run(own, shared, (uint64_t)begin, (uint64_t)end);
                if (outcome) {
    #pragma omp critical(burnish_failure)
                    if (range < failed) {
                        failed = range;
                        status = outcome;
                        memcpy(details, own, sizeof own);
                    }
                }
            }
            return status;
        }
    #endif
        (void)work, (void)grain;
        return count > 0 ? run(details, shared, 0, (uint64_t)count) : 0;
    }
"""
