"""What is left of random kernels that once went wrong."""

import tilelang.language as T


@T.prim_func
def three_parts_end_shared_memory(A: T.Tensor((24,), "float8_e5m2"), B: T.Tensor((1,), "float32")):
    with T.Kernel(1, threads=32):
        line = T.alloc_fragment((24,), "float8_e5m2")
        peak = T.alloc_fragment((1,), "float32")
        T.copy(A, line)
        T.reduce_max(line, peak)
        T.copy(peak, B)


@T.prim_func
def atomics_of_neighbours_collide(A: T.Tensor((4, 128), "float32"), B: T.Tensor((3,), "int32")):
    with T.Kernel(1, threads=32):
        terms = T.alloc_fragment((4, 128), "float32")
        totals = T.alloc_shared((3,), "int32")
        T.copy(A, terms)
        T.clear(totals)
        for i, j in T.Parallel(4, 128):
            T.atomic_add(totals[j // 86], terms[i, j])
        T.copy(totals, B)


@T.prim_func
def variable_of_an_iteration_beside_threads(A: T.Tensor((32, 5), "int32"), B: T.Tensor((32,), "int32")):
    with T.Kernel(1, threads=32):
        sums = T.alloc_shared((32,), "int32")
        for i in T.Parallel(32):
            total = T.alloc_var("int32", init=1)
            for k in T.serial(5):
                total += A[i, k]
            sums[i] = total
        thread = T.get_thread_binding()
        B[thread] = sums[31 - thread]
