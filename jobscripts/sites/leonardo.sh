# shellcheck shell=bash disable=SC2034
# Leonardo Booster at CINECA: 4 A100 a node. Not yet run there: check the names of the modules and the partition.
sbatch_options=(--partition=boost_usr_prod --ntasks-per-node=4 --gres=gpu:4 --cpus-per-task=8)
srun_options=(--mpi="${SLURM_MPI_TYPE:-pmix}")
cmake_options=(-DCMAKE_CUDA_ARCHITECTURES=80)

load_software() {
  module load cmake gcc cuda openmpi nccl hdf5
}
