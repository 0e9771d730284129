/* Stands in for FFTW's header: pyFFTW's declarations include it, and need only this name. */
typedef struct fftw_iodim fftw_iodim;
