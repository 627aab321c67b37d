//! Job scripts: read, checked, mended, and given another request.

use std::path::Path;

use jobgauge_model::{Bytes, Job, Resources, Seconds};
use jobgauge_render::text::harmless;
use jobgauge_scripts::Script;
use jobgauge_scripts::check::{self, Style, Surroundings};
use jobgauge_scripts::fix::{self, Correction, Tasks};

use super::Target;
use super::files::starts_of;

pub const SCRIPT: Target = Target { name: "script", read, seeds };

const STYLE: Style = Style { width: 100, colour: true, unicode: true, harmless };
const CHANGE: Resources = Resources {
    nodes: Some(1),
    cpus: Some(3),
    gpus: Some(0),
    mem: Some(Bytes(3 << 30)),
    time_limit: Some(Seconds(5400.0)),
};

fn read(bytes: &[u8]) -> bool {
    let Ok(script) = Script::parse(bytes.into(), None) else { return false };
    let surroundings = Surroundings::default();
    for problem in check::check(&script, &surroundings) {
        check::show(&problem, &script, "job.sh", &STYLE);
    }
    let allocated = script.request().resources();
    let job = Job { scheduler: script.scheduler, allocated, ..Job::default() };
    let (site, tasks) = (&surroundings.site, Tasks::Only(&[1, 2, 3, 7]));
    let correction = Correction { job: &job, change: CHANGE, site, submit_line: None, tasks };
    _ = fix::correct(&script, correction);
    check::mend(script, &surroundings);
    true
}

fn seeds(project: &Path) -> Vec<Vec<u8>> {
    let invented = [
        "#!/bin/bash\n#SBATCH -N2 --ntasks-per-node 4 -c 2 --mem=1G -t 1-0:30 --gres=gpu:a100:2\n\
         #SBATCH --array=1-9:2%3 -o \"out/%A_%a\" –p short\nexport OMP_NUM_THREADS=${N:-8}\n\
         cat <<-'END' | srun -n 8 ./md $(ls `pwd`) &\n\tEND\n#SBATCH --mem-per-cpu 100\n",
        "#!/bin/sh\r\n#PBS -lnodes=2:ppn=4:gpus=1,walltime=1:30:00 -l pmem=1gb -t 1-5\r\nmpirun -np 8 a\r\n",
        "#PBS -l select=2:ncpus=4:mpiprocs=2:mem=1gb+ncpus=1:mem=2gb \\\n -J 1-9\ncd $PBS_O_WORKDIR\n",
        "#$ -pe omp 4-8 -l h_rt=1::,h_vmem=1G -soft -l gpus=0.5 -t 1-10:2\npython a.py\n",
    ];
    [starts_of(project, "captured/gridengine-8.1.9/scripts", ""), invented.map(Vec::from).into()]
        .concat()
}
