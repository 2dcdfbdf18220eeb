# shellcheck shell=bash disable=SC2034
# Any Slurm cluster. Run on one node with CPUs only, under Slurm 22.05 and Open MPI 4.1. Copy it to describe your own.

# With 4 GPUs a node: (--partition=gpu --ntasks-per-node=4 --gpus-per-node=4 --cpus-per-task=16), and device=gpu.
sbatch_options=()
device=auto

# Open MPI needs pmix, and MPICH pmi2. `srun --mpi=list` shows what there is.
srun_options=(--mpi="${SLURM_MPI_TYPE:-pmix}")

# For A100 and H100: (-DCMAKE_CUDA_ARCHITECTURES="80;90")
cmake_options=()

load_software() {
  : # module load cmake gcc cuda openmpi nccl hdf5
}
