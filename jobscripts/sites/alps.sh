# shellcheck shell=bash disable=SC2034
# Alps (Daint) at CSCS: 4 GH200 a node, on Arm, with Slingshot and Cray MPICH. Not yet run there.
# Software comes from a uenv, not from modules. Set KITH_UENV to its name and version, prgenv-gnu/VERSION, and build
# inside `uenv start --view=default "$KITH_UENV"`. Leave that shell before you submit a job.
sbatch_options=(--partition=normal --ntasks-per-node=4 --cpus-per-task=72 --uenv="${KITH_UENV:-prgenv-gnu}" --view=default)
cmake_options=(-DCMAKE_CUDA_ARCHITECTURES=90)

load_software() {
  export NCCL_NET="AWS Libfabric" # fail, rather than fall back on sockets; add the FI_CXI_* settings that CSCS gives
}
