"""`np.fft`, which NumPy runs."""

import numpy as np

from burnish.library.delegated import leave_to_numpy

leave_to_numpy(
    np.fft, "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn fftfreq rfftfreq"
)
leave_to_numpy(np.fft, "fftshift ifftshift", same_shape=True)
