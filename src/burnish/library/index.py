"""Which module implements what. Written by scripts/generate_supported.py."""

INDEX = {
    "applying": """
        numpy.apply_along_axis numpy.apply_over_axes numpy.piecewise numpy.vectorize vectorize.__call__
    """,
    "complex_maths": """
        cmath.acos cmath.acosh cmath.asin cmath.asinh cmath.atan cmath.atanh cmath.cos cmath.cosh cmath.exp
        cmath.isclose cmath.isfinite cmath.isinf cmath.isnan cmath.log cmath.log10 cmath.phase cmath.polar cmath.rect
        cmath.sin cmath.sinh cmath.sqrt cmath.tan cmath.tanh
    """,
    "constructs": """
        statement.advance statement.finish statement.hold_signals statement.iterable statement.match_class
        statement.match_sequence statement.put_off statement.raise_kept statement.suppressed statement.suspend
        statement.test_signals
    """,
    "containers.adapters": """
        Counter.__contains__ Counter.__delitem__ Counter.__getitem__ Counter.__iter__ Counter.__len__
        Counter.__setitem__ Counter.clear Counter.get Counter.items Counter.keys Counter.most_common Counter.pop
        Counter.popitem Counter.setdefault Counter.total Counter.update Counter.values collections.Counter
        collections.defaultdict collections.deque defaultdict.__contains__ defaultdict.__delitem__
        defaultdict.__getitem__ defaultdict.__iter__ defaultdict.__len__ defaultdict.__setitem__ defaultdict.clear
        defaultdict.get defaultdict.items defaultdict.keys defaultdict.pop defaultdict.popitem defaultdict.setdefault
        defaultdict.update defaultdict.values deque.__getitem__ deque.__iter__ deque.__len__ deque.__setitem__
        deque.append deque.appendleft deque.clear deque.extend deque.extendleft deque.maxlen deque.pop deque.popleft
        deque.rotate
    """,
    "containers.arrays": """
        list.__array_function__ ndarray.tolist
    """,
    "containers.dicts": """
        builtins.dict builtins.fromkeys dict.__contains__ dict.__delitem__ dict.__eq__ dict.__getitem__ dict.__ior__
        dict.__iter__ dict.__or__ dict.__reversed__ dict.__setitem__ dict.clear dict.copy dict.get dict.items dict.keys
        dict.pop dict.popitem dict.setdefault dict.update dict.values dict_items.__iter__ dict_items.__len__
        dict_items.__reversed__ dict_keys.__contains__ dict_keys.__iter__ dict_keys.__len__ dict_keys.__reversed__
        dict_values.__iter__ dict_values.__len__ dict_values.__reversed__
    """,
    "containers.hashing": """
        builtins.hash
    """,
    "containers.lists": """
        list.__add__ list.__delitem__ list.__getitem__ list.__iadd__ list.__imul__ list.__iter__ list.__mul__
        list.__reversed__ list.__setitem__ list.append list.clear list.copy list.extend list.insert list.pop list.remove
        list.reverse tuple.__add__ tuple.__getitem__ tuple.__iter__ tuple.__mul__
    """,
    "containers.ordering": """
        _bisect.bisect_left _bisect.bisect_right _bisect.insort_left _bisect.insort_right _heapq.heapify _heapq.heappop
        _heapq.heappush _heapq.heappushpop _heapq.heapreplace builtins.sorted heapq.merge heapq.nlargest heapq.nsmallest
        list.sort
    """,
    "containers.sets": """
        builtins.frozenset builtins.set frozenset.__and__ frozenset.__contains__ frozenset.__eq__ frozenset.__ge__
        frozenset.__gt__ frozenset.__iter__ frozenset.__le__ frozenset.__lt__ frozenset.__or__ frozenset.__sub__
        frozenset.__xor__ frozenset.copy frozenset.difference frozenset.intersection frozenset.isdisjoint
        frozenset.issubset frozenset.issuperset frozenset.symmetric_difference frozenset.union set.__and__
        set.__contains__ set.__eq__ set.__ge__ set.__gt__ set.__iand__ set.__ior__ set.__isub__ set.__iter__
        set.__ixor__ set.__le__ set.__lt__ set.__or__ set.__sub__ set.__xor__ set.add set.clear set.copy set.difference
        set.difference_update set.discard set.intersection set.intersection_update set.isdisjoint set.issubset
        set.issuperset set.pop set.remove set.symmetric_difference set.symmetric_difference_update set.union set.update
    """,
    "contractions": """
        ndarray.trace numpy.cross numpy.einsum numpy.inner numpy.kron numpy.matvec numpy.tensordot numpy.trace
        numpy.vecdot numpy.vecmat
    """,
    "counting": """
        ndarray.searchsorted numpy.bincount numpy.digitize numpy.histogram numpy.histogram2d numpy.searchsorted
    """,
    "creation": """
        copy.copy copy.deepcopy ndarray.copy number.copy numpy.array numpy.asanyarray numpy.asarray
        numpy.asarray_chkfinite numpy.copy numpy.empty numpy.empty_like numpy.full numpy.full_like numpy.ndarray
        numpy.ones numpy.ones_like numpy.require numpy.zeros numpy.zeros_like
    """,
    "delegated": """
        ndarray.argpartition ndarray.argsort ndarray.partition ndarray.sort numpy.argpartition numpy.argsort
        numpy.bartlett numpy.blackman numpy.emath.arccos numpy.emath.arcsin numpy.emath.arctanh numpy.emath.log
        numpy.emath.log10 numpy.emath.log2 numpy.emath.sqrt numpy.geomspace numpy.histogram_bin_edges numpy.histogramdd
        numpy.i0 numpy.intersect1d numpy.isin numpy.kaiser numpy.lexsort numpy.median numpy.nanmedian
        numpy.nanpercentile numpy.nanquantile numpy.packbits numpy.partition numpy.percentile numpy.poly numpy.polyadd
        numpy.polyder numpy.polydiv numpy.polyfit numpy.polyint numpy.polymul numpy.polysub numpy.quantile numpy.roots
        numpy.setdiff1d numpy.setxor1d numpy.sort numpy.sort_complex numpy.union1d numpy.unique numpy.unique_all
        numpy.unique_counts numpy.unique_inverse numpy.unique_values numpy.unpackbits numpy.unwrap numpy.vander
    """,
    "extremes": """
        ndarray.argmax ndarray.argmin number.argmax number.argmin numpy.argmax numpy.argmin numpy.ptp
    """,
    "grids": """
        numpy.MGridClass numpy.OGridClass numpy.diag numpy.diagflat numpy.eye numpy.fromfunction numpy.identity
        numpy.indices numpy.ix_ numpy.meshgrid numpy.tri numpy.tril numpy.tril_indices numpy.triu numpy.triu_indices
    """,
    "index_tricks": """
        CClass.__getitem__ IndexExpression.__getitem__ RClass.__getitem__ numpy.diag_indices numpy.diag_indices_from
        numpy.mask_indices numpy.ravel_multi_index numpy.rollaxis numpy.tril_indices_from numpy.triu_indices_from
        numpy.unravel_index
    """,
    "iteration": """
        flatiter.__getitem__ flatiter.__iter__ flatiter.__len__ flatiter.__setitem__ flatiter.base flatiter.copy
        ndarray.flat numpy.fromiter numpy.ndenumerate numpy.ndindex numpy.nditer
    """,
    "iterator_tools": """
        _functools.reduce builtins.next itertools.accumulate itertools.chain itertools.combinations
        itertools.combinations_with_replacement itertools.compress itertools.count itertools.cycle itertools.dropwhile
        itertools.filterfalse itertools.from_iterable itertools.islice itertools.pairwise itertools.permutations
        itertools.product itertools.repeat itertools.starmap itertools.takewhile itertools.zip_longest statement.spread
    """,
    "joining": """
        ndarray.repeat numpy.append numpy.block numpy.column_stack numpy.concatenate numpy.diff numpy.dstack
        numpy.ediff1d numpy.hstack numpy.repeat numpy.roll numpy.stack numpy.tile numpy.vstack
    """,
    "linear_algebra": """
        numpy.linalg.cholesky numpy.linalg.cond numpy.linalg.cross numpy.linalg.det numpy.linalg.diagonal
        numpy.linalg.eig numpy.linalg.eigh numpy.linalg.eigvals numpy.linalg.eigvalsh numpy.linalg.inv
        numpy.linalg.lstsq numpy.linalg.matmul numpy.linalg.matrix_norm numpy.linalg.matrix_power
        numpy.linalg.matrix_rank numpy.linalg.matrix_transpose numpy.linalg.multi_dot numpy.linalg.norm
        numpy.linalg.outer numpy.linalg.pinv numpy.linalg.qr numpy.linalg.slogdet numpy.linalg.solve numpy.linalg.svd
        numpy.linalg.svdvals numpy.linalg.tensordot numpy.linalg.tensorinv numpy.linalg.tensorsolve numpy.linalg.trace
        numpy.linalg.vecdot numpy.linalg.vector_norm
    """,
    "logs": """
        logging.critical logging.debug logging.error logging.info logging.warning
    """,
    "maths": """
        math.acos math.acosh math.asin math.asinh math.atan math.atan2 math.atanh math.cbrt math.ceil math.comb
        math.copysign math.cos math.cosh math.degrees math.dist math.erf math.erfc math.exp math.exp2 math.expm1
        math.fabs math.factorial math.floor math.fmod math.frexp math.fsum math.gamma math.gcd math.hypot math.isclose
        math.isfinite math.isinf math.isnan math.isqrt math.lcm math.ldexp math.lgamma math.log math.log10 math.log1p
        math.log2 math.modf math.nextafter math.perm math.pow math.radians math.remainder math.sin math.sinh math.sqrt
        math.tan math.tanh math.trunc math.ulp
    """,
    "missing": """
        numpy.allclose numpy.array_equal numpy.array_equiv numpy.isclose numpy.isneginf numpy.isposinf numpy.nan_to_num
        numpy.nanargmax numpy.nanargmin numpy.nancumprod numpy.nancumsum numpy.nanmax numpy.nanmean numpy.nanmin
        numpy.nanprod numpy.nanstd numpy.nansum numpy.nanvar
    """,
    "moments": """
        ndarray.mean ndarray.std ndarray.var number.mean number.std number.var numpy.average numpy.corrcoef numpy.cov
        numpy.mean numpy.std numpy.var
    """,
    "padding": """
        numpy.pad
    """,
    "placing": """
        ndarray.put numpy.delete numpy.fill_diagonal numpy.insert numpy.place numpy.put numpy.put_along_axis
        numpy.putmask numpy.resize numpy.trim_zeros
    """,
    "products": """
        _operator.imatmul _operator.matmul ndarray.dot numpy.dot numpy.matmul numpy.outer numpy.vdot
    """,
    "python_random": """
        Random.betavariate Random.choice Random.choices Random.expovariate Random.gammavariate Random.gauss
        Random.getrandbits Random.lognormvariate Random.normalvariate Random.paretovariate Random.randint Random.random
        Random.randrange Random.sample Random.seed Random.shuffle Random.uniform Random.vonmisesvariate
        Random.weibullvariate random.Random random.betavariate random.choice random.choices random.expovariate
        random.gammavariate random.gauss random.getrandbits random.lognormvariate random.normalvariate
        random.paretovariate random.randint random.random random.randrange random.sample random.seed random.shuffle
        random.uniform random.vonmisesvariate random.weibullvariate time.monotonic time.monotonic_ns time.perf_counter
        time.perf_counter_ns time.process_time time.process_time_ns time.time time.time_ns
    """,
    "randomness": """
        Generator.beta Generator.binomial Generator.chisquare Generator.choice Generator.dirichlet Generator.exponential
        Generator.f Generator.gamma Generator.geometric Generator.gumbel Generator.hypergeometric Generator.integers
        Generator.laplace Generator.logistic Generator.lognormal Generator.logseries Generator.multinomial
        Generator.multivariate_normal Generator.negative_binomial Generator.noncentral_chisquare Generator.noncentral_f
        Generator.normal Generator.pareto Generator.permutation Generator.permuted Generator.poisson Generator.power
        Generator.random Generator.rayleigh Generator.shuffle Generator.standard_cauchy Generator.standard_exponential
        Generator.standard_gamma Generator.standard_normal Generator.standard_t Generator.triangular Generator.uniform
        Generator.vonmises Generator.wald Generator.weibull Generator.zipf RandomState.beta RandomState.binomial
        RandomState.chisquare RandomState.choice RandomState.dirichlet RandomState.exponential RandomState.f
        RandomState.gamma RandomState.geometric RandomState.gumbel RandomState.hypergeometric RandomState.laplace
        RandomState.logistic RandomState.lognormal RandomState.logseries RandomState.multinomial
        RandomState.multivariate_normal RandomState.negative_binomial RandomState.noncentral_chisquare
        RandomState.noncentral_f RandomState.normal RandomState.pareto RandomState.permutation RandomState.poisson
        RandomState.power RandomState.rand RandomState.randint RandomState.randn RandomState.random
        RandomState.random_sample RandomState.rayleigh RandomState.seed RandomState.shuffle RandomState.standard_cauchy
        RandomState.standard_exponential RandomState.standard_gamma RandomState.standard_normal RandomState.standard_t
        RandomState.triangular RandomState.uniform RandomState.vonmises RandomState.wald RandomState.weibull
        RandomState.zipf numpy.Generator numpy.MT19937 numpy.PCG64 numpy.PCG64DXSM numpy.Philox numpy.RandomState
        numpy.SFC64 numpy.beta numpy.binomial numpy.chisquare numpy.choice numpy.default_rng numpy.dirichlet
        numpy.exponential numpy.f numpy.gamma numpy.geometric numpy.gumbel numpy.hypergeometric numpy.laplace
        numpy.logistic numpy.lognormal numpy.logseries numpy.multinomial numpy.multivariate_normal
        numpy.negative_binomial numpy.noncentral_chisquare numpy.noncentral_f numpy.normal numpy.pareto
        numpy.permutation numpy.poisson numpy.power numpy.rand numpy.randint numpy.randn numpy.random
        numpy.random_sample numpy.rayleigh numpy.seed numpy.shuffle numpy.standard_cauchy numpy.standard_exponential
        numpy.standard_gamma numpy.standard_normal numpy.standard_t numpy.triangular numpy.uniform numpy.vonmises
        numpy.wald numpy.weibull numpy.zipf
    """,
    "ranges": """
        numpy.arange numpy.linspace numpy.logspace
    """,
    "reductions": """
        ndarray.all ndarray.any ndarray.max ndarray.min ndarray.prod ndarray.sum number.all number.any number.max
        number.min number.prod number.sum numpy.all numpy.amax numpy.amin numpy.any numpy.max numpy.min numpy.prod
        numpy.sum ufunc.reduce
    """,
    "reflection": """
        BaseException.args EnumType.__call__ EnumType.__getitem__ EnumType.__iter__ EnumType.__len__ _operator.concat
        _operator.inv attrgetter.__call__ builtins.callable builtins.getattr builtins.hasattr builtins.super
        dataclasses.replace functools.partial functools.wraps itemgetter.__call__ operator.attrgetter
        operator.itemgetter partial.__call__ range.__getitem__ slice.indices
    """,
    "rounding": """
        ndarray.round number.round numpy.angle numpy.around numpy.fix numpy.iscomplex numpy.iscomplexobj numpy.isreal
        numpy.isrealobj numpy.real_if_close numpy.round
    """,
    "scans": """
        ndarray.cumprod ndarray.cumsum number.cumprod number.cumsum numpy.cumprod numpy.cumsum numpy.cumulative_prod
        numpy.cumulative_sum ufunc.accumulate ufunc.reduceat
    """,
    "selection": """
        ndarray.choose ndarray.clip ndarray.compress ndarray.nonzero ndarray.take number.clip numpy.argwhere
        numpy.choose numpy.clip numpy.compress numpy.copyto numpy.count_nonzero numpy.extract numpy.flatnonzero
        numpy.nonzero numpy.select numpy.take numpy.take_along_axis numpy.where ufunc.at
    """,
    "shapes": """
        broadcast.ndim broadcast.shape broadcast.size ndarray.diagonal ndarray.flatten ndarray.mT ndarray.ravel
        ndarray.reshape ndarray.squeeze ndarray.swapaxes ndarray.transpose number.__getitem__ number.flatten
        number.ravel number.reshape number.squeeze number.transpose numpy.ascontiguousarray numpy.asfortranarray
        numpy.atleast_1d numpy.atleast_2d numpy.atleast_3d numpy.broadcast numpy.broadcast_arrays numpy.broadcast_shapes
        numpy.broadcast_to numpy.diagonal numpy.expand_dims numpy.flip numpy.fliplr numpy.flipud numpy.matrix_transpose
        numpy.moveaxis numpy.ravel numpy.reshape numpy.rot90 numpy.squeeze numpy.swapaxes numpy.transpose
    """,
    "sharing": """
        numpy.can_cast numpy.iterable numpy.may_share_memory numpy.shares_memory
    """,
    "signals": """
        numpy.convolve numpy.correlate numpy.gradient numpy.hamming numpy.hanning numpy.interp numpy.polyval numpy.sinc
        numpy.trapezoid
    """,
    "splitting": """
        numpy.array_split numpy.dsplit numpy.hsplit numpy.split numpy.vsplit
    """,
    "strings": """
        builtins.bin builtins.chr builtins.hex builtins.oct builtins.ord bytes.__getitem__ bytes.__iter__
        str.__contains__ str.__getitem__ str.__iter__ str.__len__ str.capitalize str.casefold str.center str.count
        str.encode str.endswith str.find str.index str.isalnum str.isalpha str.isdecimal str.isdigit str.islower
        str.isspace str.isupper str.join str.ljust str.lower str.lstrip str.partition str.removeprefix str.removesuffix
        str.replace str.rfind str.rjust str.rpartition str.rsplit str.rstrip str.split str.splitlines str.startswith
        str.strip str.swapcase str.title str.upper str.zfill
    """,
    "structured": """
        Structured.__getitem__ Structured.__iter__ Structured.__len__ Structured.__setitem__ Structured.copy
        Structured.dtype Structured.ndim Structured.shape Structured.size
    """,
    "transforms": """
        numpy.fft.fft numpy.fft.fft2 numpy.fft.fftfreq numpy.fft.fftn numpy.fft.fftshift numpy.fft.hfft numpy.fft.ifft
        numpy.fft.ifft2 numpy.fft.ifftn numpy.fft.ifftshift numpy.fft.ihfft numpy.fft.irfft numpy.fft.irfft2
        numpy.fft.irfftn numpy.fft.rfft numpy.fft.rfft2 numpy.fft.rfftfreq numpy.fft.rfftn
    """,
    "windows": """
        flagsobj.__getitem__ flagsobj.c_contiguous flagsobj.contiguous flagsobj.f_contiguous flagsobj.fnc flagsobj.forc
        flagsobj.fortran flagsobj.writeable ndarray.byteswap ndarray.flags ndarray.setflags ndarray.strides ndarray.view
        number.view numpy.as_strided numpy.isfortran numpy.sliding_window_view
    """,
}
