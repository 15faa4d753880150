"""Which module implements what. Written by scripts/generate_supported.py."""

INDEX = {
    "complex_maths": """
        cmath.acos cmath.acosh cmath.asin cmath.asinh cmath.atan cmath.atanh cmath.cos cmath.cosh cmath.exp
        cmath.isclose cmath.isfinite cmath.isinf cmath.isnan cmath.log cmath.log10 cmath.phase cmath.polar cmath.rect
        cmath.sin cmath.sinh cmath.sqrt cmath.tan cmath.tanh
    """,
    "constructs": """
        statement.match_class statement.match_sequence
    """,
    "contractions": """
        ndarray.trace numpy.cross numpy.einsum numpy.inner numpy.kron numpy.matvec numpy.tensordot numpy.trace
        numpy.vecdot numpy.vecmat
    """,
    "counting": """
        ndarray.searchsorted numpy.bincount numpy.digitize numpy.histogram numpy.searchsorted
    """,
    "creation": """
        ndarray.copy number.copy numpy.arange numpy.array numpy.asanyarray numpy.asarray numpy.copy numpy.empty
        numpy.empty_like numpy.full numpy.full_like numpy.linspace numpy.logspace numpy.ndarray numpy.ones
        numpy.ones_like numpy.zeros numpy.zeros_like
    """,
    "delegated": """
        ndarray.argpartition ndarray.argsort ndarray.partition ndarray.sort numpy.argpartition numpy.argsort
        numpy.bartlett numpy.blackman numpy.compress numpy.delete numpy.extract numpy.geomspace numpy.histogram2d
        numpy.histogram_bin_edges numpy.i0 numpy.insert numpy.intersect1d numpy.isin numpy.kaiser numpy.lexsort
        numpy.median numpy.nanmedian numpy.packbits numpy.partition numpy.percentile numpy.polyadd numpy.polyfit
        numpy.polymul numpy.polysub numpy.quantile numpy.ravel_multi_index numpy.resize numpy.setdiff1d numpy.setxor1d
        numpy.sort numpy.sort_complex numpy.union1d numpy.unique numpy.unique_all numpy.unique_counts
        numpy.unique_inverse numpy.unique_values numpy.unpackbits numpy.unravel_index numpy.unwrap numpy.vander
    """,
    "extremes": """
        ndarray.argmax ndarray.argmin number.argmax number.argmin numpy.argmax numpy.argmin numpy.ptp
    """,
    "grids": """
        numpy.MGridClass numpy.OGridClass numpy.diag numpy.eye numpy.fill_diagonal numpy.fromfunction numpy.identity
        numpy.indices numpy.ix_ numpy.meshgrid numpy.tri numpy.tril numpy.tril_indices numpy.triu numpy.triu_indices
    """,
    "joining": """
        ndarray.repeat numpy.append numpy.column_stack numpy.concatenate numpy.diff numpy.dstack numpy.hstack
        numpy.repeat numpy.roll numpy.stack numpy.tile numpy.vstack
    """,
    "linear_algebra": """
        numpy.cholesky numpy.cond numpy.det numpy.eigh numpy.eigvalsh numpy.inv numpy.lstsq numpy.matrix_power
        numpy.matrix_rank numpy.multi_dot numpy.norm numpy.pinv numpy.qr numpy.slogdet numpy.solve numpy.svd
        numpy.svdvals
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
    "products": """
        _operator.imatmul _operator.matmul ndarray.dot numpy.dot numpy.matmul numpy.outer numpy.vdot
    """,
    "randomness": """
        Generator.beta Generator.binomial Generator.chisquare Generator.choice Generator.dirichlet Generator.exponential
        Generator.gamma Generator.geometric Generator.gumbel Generator.integers Generator.laplace Generator.logistic
        Generator.lognormal Generator.multinomial Generator.multivariate_normal Generator.negative_binomial
        Generator.normal Generator.pareto Generator.permutation Generator.poisson Generator.power Generator.random
        Generator.rayleigh Generator.shuffle Generator.standard_cauchy Generator.standard_exponential
        Generator.standard_gamma Generator.standard_normal Generator.standard_t Generator.triangular Generator.uniform
        Generator.vonmises Generator.wald Generator.weibull numpy.beta numpy.binomial numpy.chisquare numpy.choice
        numpy.dirichlet numpy.exponential numpy.gamma numpy.geometric numpy.gumbel numpy.laplace numpy.logistic
        numpy.lognormal numpy.multinomial numpy.multivariate_normal numpy.negative_binomial numpy.normal numpy.pareto
        numpy.permutation numpy.poisson numpy.power numpy.rand numpy.randint numpy.randn numpy.random
        numpy.random_sample numpy.rayleigh numpy.seed numpy.shuffle numpy.standard_cauchy numpy.standard_exponential
        numpy.standard_gamma numpy.standard_normal numpy.standard_t numpy.triangular numpy.uniform numpy.vonmises
        numpy.wald numpy.weibull
    """,
    "reductions": """
        ndarray.all ndarray.any ndarray.max ndarray.min ndarray.prod ndarray.sum number.all number.any number.max
        number.min number.prod number.sum numpy.all numpy.amax numpy.amin numpy.any numpy.max numpy.min numpy.prod
        numpy.sum ufunc.reduce
    """,
    "rounding": """
        ndarray.round number.round numpy.angle numpy.around numpy.iscomplexobj numpy.isreal numpy.isrealobj numpy.round
    """,
    "scans": """
        ndarray.cumprod ndarray.cumsum number.cumprod number.cumsum numpy.cumprod numpy.cumsum numpy.cumulative_prod
        numpy.cumulative_sum ufunc.accumulate ufunc.reduceat
    """,
    "selection": """
        ndarray.clip ndarray.nonzero ndarray.take number.clip numpy.argwhere numpy.clip numpy.copyto numpy.count_nonzero
        numpy.flatnonzero numpy.nonzero numpy.select numpy.take numpy.take_along_axis numpy.where ufunc.at
    """,
    "shapes": """
        ndarray.diagonal ndarray.flatten ndarray.mT ndarray.ravel ndarray.reshape ndarray.squeeze ndarray.swapaxes
        ndarray.transpose number.flatten number.ravel number.reshape numpy.ascontiguousarray numpy.asfortranarray
        numpy.atleast_1d numpy.atleast_2d numpy.atleast_3d numpy.broadcast_shapes numpy.broadcast_to numpy.diagonal
        numpy.expand_dims numpy.flip numpy.fliplr numpy.flipud numpy.matrix_transpose numpy.moveaxis numpy.ravel
        numpy.reshape numpy.rot90 numpy.squeeze numpy.swapaxes numpy.transpose
    """,
    "signals": """
        numpy.convolve numpy.correlate numpy.gradient numpy.hamming numpy.hanning numpy.interp numpy.pad numpy.polyval
        numpy.sinc numpy.trapezoid
    """,
    "transforms": """
        numpy.fft numpy.fft2 numpy.fftfreq numpy.fftn numpy.fftshift numpy.hfft numpy.ifft numpy.ifft2 numpy.ifftn
        numpy.ifftshift numpy.ihfft numpy.irfft numpy.irfft2 numpy.irfftn numpy.rfft numpy.rfft2 numpy.rfftfreq
        numpy.rfftn
    """,
    "windows": """
        flatiter.__getitem__ flatiter.__iter__ flatiter.__setitem__ ndarray.flags ndarray.flat ndarray.strides
        ndarray.view number.view numpy.array_split numpy.hsplit numpy.ndenumerate numpy.ndindex
        numpy.sliding_window_view numpy.split numpy.vsplit
    """,
}
