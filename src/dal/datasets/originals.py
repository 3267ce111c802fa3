"""Where the campaigns were published, pinned by commit and by the hash of their content."""

from dal.datasets.preparation import Original

BENCHMARKING = "PV-Lab/Benchmarking/7585c517ad88e676c42c6bf24a8ad278e01ddb21"
CHAOS = "schwallergroup/chaos/72f9cdafff"
EDBO = "b-shields/edbo/9b41eac3f6d9e520547702fd5b0c7ef6441625a4"
EDBO_PLUS = "doyle-lab-ucla/edboplus/f5d1687e83"
GAUCHE = "leojklarner/gauche/3380401387873e826a81454ab22ab452dca41ae9"
MINERVA = "schwallergroup/minerva/388a0ed746"
MOLPAL = "coleygroup/molpal/a403233919b7216ab0b41a625bdf28cd8661086e"
OCHEM = "doyle-lab-ucla/ochem-data/e739f4d4d2002218fd225de5e8b2e6c235cabd6b"
OLYMPUS = "aspuru-guzik-group/olympus/440b6b58ebfcaa2391cff7e94b570fb4fda98d68"
STEDY = "stedy/Machine-Learning-with-R-datasets/ff933238d9c30da179b7e3ad4b6ca938d67efc53"
ZHANG = "Zhang-NJ-Lab/Datasets/02c6907252"

ORIGINALS = {
    "agnp": Original(
        address=f"{BENCHMARKING}/datasets/AgNP_dataset.csv",
        columns=("QAgNO3(%)", "Qpva(%)", "Qtsc(%)", "Qseed(%)", "Qtot(uL/min)", "loss"),
        sha256="4dbdb55ff764f387afd19f1dcad2220c8d05c5b1478fb65b0d1bbd44940e7ea9",
    ),
    "arylation_yield_cost": Original(
        address=f"{EDBO_PLUS}/examples/publication/BMS_yield_cost/data/"
        "experiments_yield_and_cost.csv",
        columns=("base", "ligand", "solvent", "concentration", "temperature", "yield", "cost"),
        sha256="60d00963ec73e2b50690d54ea4e377aa2715d4356f6467fbbbd92af25245ada2",
    ),
    "concrete": Original(
        address=f"{STEDY}/concrete.csv",
        columns=(
            "cement",
            "slag",
            "ash",
            "water",
            "superplastic",
            "coarseagg",
            "fineagg",
            "age",
            "strength",
        ),
        sha256="17bad899a953f848c5eb5a6fb90d920da13494258950a9a1258ed41144d78792",
    ),
    "crossed_barrel": Original(
        address=f"{BENCHMARKING}/datasets/Crossed barrel_dataset.csv",
        columns=("n", "theta", "r", "t", "toughness"),
        sha256="33b266d188d624e4dd3179e666e9368add0cdd8859659a92367835bfcec11f0b",
    ),
    "direct_arylation": Original(
        address=f"{EDBO}/experiments/data/direct_arylation/experiment_index.csv",
        columns=(
            "Base_SMILES",
            "Ligand_SMILES",
            "Solvent_SMILES",
            "Concentration",
            "Temp_C",
            "yield",
        ),
        sha256="e70e97dec1b91594fa00954e4f65fae67e6de3acd3a3321b020ff9d0bda5e5cb",
    ),
    "enamine10k": Original(
        address=f"{MOLPAL}/data/Enamine10k_scores.csv.gz",
        columns=("smiles", "score"),
        sha256="930cbe60eb44c9016a00570e3d72c9f76bf59b3a5fd23dc3b65c4d8bd254dd18",
    ),
    "hplc": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_hplc/data.csv",
        columns=(
            "sample_loop",
            "additional_volume",
            "tubing_volume",
            "sample_flow",
            "push_speed",
            "wait_time",
            "peak_area",
        ),
        header=False,
        sha256="d8574d7a51d0aea8e944cdae158be10d41c72f0f6911fd771b1216199721dff0",
    ),
    "perovskite_gap": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_perovskites/data.csv",
        columns=("organic", "cation", "anion", "hse_gap"),
        header=False,
        sha256="55a5051ca8e4907f425a6efeb8a6f9d0d7d0de2d0cc0c41f0f703fbc831a35f5",
    ),
    "photodegradation": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_photo_pce10/data.csv",
        columns=("mat_1", "mat_2", "mat_3", "mat_4", "degradation"),
        header=False,
        sha256="abd961ce89591fc34fd329e1bac4987969588468c55ce3c449f60b98e6c37db5",
    ),
    "photoswitch": Original(
        address=f"{GAUCHE}/gauche/datasets/property_prediction/Photoswitch.csv",
        columns=("SMILES", "E isomer pi-pi* wavelength in nm"),
        sha256="c82e470520b0a649c686ee4322459596a9575699bdc658399c134c87c5c95c0f",
    ),
    "redoxmers": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_redoxmers/data.csv",
        columns=("r1_label", "r3_label", "r4_label", "r5_label", "abs_lam_diff", "ered", "gsol"),
        header=False,
        sha256="a965a8ab70808945efba02a1a6b0e177a1ada5b8deb9019a9d6d3262b2485fa5",
    ),
    "steels": Original(
        address=f"{ZHANG}/steel_strength.csv",
        columns=(
            *("c", "mn", "si", "cr", "ni", "mo", "v", "n", "nb", "co", "w", "al", "ti"),
            *("yield strength", "tensile strength", "elongation"),
        ),
        sha256="7ca0e25bf52e7c7e0e86a45d36cb3c1a91ba58346414e21f476af4beaf003308",
    ),
    "suzuki": Original(
        address=f"{EDBO}/experiments/data/suzuki/experiment_index.csv",
        columns=(
            "Electrophile_SMILES",
            "Nucleophile_SMILES",
            "Ligand_SMILES",
            "Base_SMILES",
            "Solvent_SMILES",
            "yield",
        ),
        sha256="69ff175088d35bfb6867b360492131c08a5d61fe5fc323e7ef2c2b4a14b01987",
    ),
    "alkox": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_alkox/data.csv",
        columns=("catalase", "peroxidase", "alcohol_oxidase", "ph", "conversion"),
        header=False,
        distinct=True,
        sha256="2151eb2d4164e074c6ab96e3b8367efbfe6b3e9de115f790ea33ffce233d7ced",
    ),
    "autoam": Original(
        address=f"{BENCHMARKING}/datasets/AutoAM_dataset.csv",
        columns=(
            "Prime Delay",
            "Print Speed",
            "X Offset Correction",
            "Y Offset Correction",
            "Score",
        ),
        sha256="e6b3c759705c32600913b9be1c69372e2bb29822459bd6593c459998dc8f6e9f",
    ),
    "colors_bob": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_colors_bob/data.csv",
        columns=("red", "orange", "yellow", "blue", "green", "difference_to_green"),
        header=False,
        sha256="7b859e98ca55ac742b96b088f6a9991f419cb91f1dc541870aafae001565de89",
    ),
    "colors_n9": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_colors_n9/data.csv",
        columns=("red", "green", "blue", "difference_to_green"),
        header=False,
        sha256="2011111ab220b7000fb9f294dd7617bd058e84bda872ce73bae8fb89458ac206",
    ),
    "esol": Original(
        address=f"{GAUCHE}/gauche/datasets/property_prediction/ESOL.csv",
        columns=("smiles", "measured log solubility in mols per litre"),
        sha256="9157f59d0758a4129fcdceef119388efd37a3094ab48888a69767b61d7315950",
    ),
    "fullerenes": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_fullerenes/data.csv",
        columns=("reaction_time", "sultine", "temperature", "product"),
        header=False,
        sha256="6d85be75df0981432c0470e58a9c9a73dae746113f4aebbfc20c0111122cb1a8",
    ),
    "nickel_suzuki": Original(
        address=f"{MINERVA}/experimental_campaigns/experiments/publication/SURF_files/"
        "ML_HTE_SURF.csv",
        columns=(
            "ligand_name",
            "catalyst_name",
            "reagent_1_name",
            "solvent_1_name",
            "solvent_2_name",
            "temperature_deg_c",
            "product_1_area%",
        ),
        sha256="d8f95c20715aab06e4a3bc9c64550c09b8741d9e44634f6cb4ce34cbf1c66f29",
    ),
    "opv_overlap": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_mmli_opv/data.csv",
        columns=("DB_block", "A_block", "PredictedSO"),
        header=False,
        sha256="00111e13aa97bff83af544db0eac6362c8aaa42add28c706426efe43b487052b",
    ),
    "perovskite_stability": Original(
        address=f"{BENCHMARKING}/datasets/Perovskite_dataset.csv",
        columns=("CsPbI", "FAPbI", "MAPbI", "Instability index"),
        sha256="d87ff1984ac70499e06f5e559d6ab7dc47e2012bfadeb2cd18d4cc6c03d4ba8c",
    ),
    "suzuki_tetrazole": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_suzuki/data.csv",
        columns=("temperature", "pd_mol", "arbpin", "k3po4", "yield"),
        header=False,
        sha256="d24faf5ce87ebfa9d794f7073855d288f45d8c2d0e4cd834c0640ccdd28253a3",
    ),
    "additives_by_plate": Original(
        address=f"{CHAOS}/data/additives/additive_rxn_screening_{{}}.csv",
        columns=("plate", "additives", "objective"),
        tasks=("plate_1", "plate_2", "plate_3", "plate_4"),
        sha256="ed2ce8062456dc2440c3f33c94d989296d7677280486c5b8454ad7bb013e0e9b",
    ),
    "arylation_by_pair": Original(
        address=f"{OCHEM}/deebo/aryl-scope-ligand.csv",
        columns=("substrates", "ligand_smiles", "yield"),
        joined=("electrophile_smiles", "nucleophile_smiles"),
        sha256="bf04e2c2304683ca9682d9d59c1205d6cff5aff1a34c6370e23db32bae6690a0",
    ),
    "arylation_by_temperature": Original(
        address=f"{EDBO}/experiments/data/direct_arylation/experiment_index.csv",
        columns=(
            "Temp_C",
            "Base_SMILES",
            "Ligand_SMILES",
            "Solvent_SMILES",
            "Concentration",
            "yield",
        ),
        sha256="9503694c833917961370ff836cf4a6ed8833e785d3d198e478b3c1e92cf7cb13",
    ),
    "borylation_by_electrophile": Original(
        address=f"{OCHEM}/NiB/rxns/inchi_23l.csv",
        columns=("electrophile_name", "ligand_name", "solvent_name", "yield"),
        sha256="0166fe62e37eb8e4b31ba9d6b77d58e8331000f431c4bf1896d22459f526be28",
    ),
    "cn_coupling_by_pair": Original(
        address=f"{OCHEM}/deebo/merck-cn.csv",
        columns=("substrates", "catalyst", "base", "miser_area_count"),
        joined=("electrophile", "nucleophile"),
        joint="+",
        sha256="820964935aa52d19ee8b0f71342fdf2945907cc75de442491730ba32858b6c5a",
    ),
    "deoxyfluorination_by_alcohol": Original(
        address=f"{OCHEM}/deebo/deoxyf.csv",
        columns=("substrate_smiles", "base_smiles", "fluoride_smiles", "yield"),
        sha256="5258f9f27cd923695dc813acc1b7500b43d42e76cee1ecd5e631d21d88e94efb",
    ),
    "flow_suzuki_by_case": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_suzuki_{{}}/data.csv",
        columns=(
            "case",
            "ligand",
            "res_time",
            "temperature",
            "catalyst_loading",
            "yield",
            "turnover",
        ),
        header=False,
        tasks=("i", "ii", "iii", "iv"),
        sha256="640140820945fc98b0af1d29eeb34210eb4a228ea1e1aa6eba5329ee3c89379e",
    ),
    "nickel_ligands_by_pair": Original(
        address=f"{OCHEM}/Vbur/rxns/smiles.csv",
        columns=("substrates", "ligand_smiles", "yield"),
        joined=("chloride_smiles", "boronic_acid_smiles"),
        sha256="f355c8c2e7d5b3ba283860149a1d5ba6b46c5e3222357e5d3ac3ee4bbe1a0718",
    ),
    "photodegradation_by_polymer": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_photo_{{}}/data.csv",
        columns=("polymer", "mat_1", "mat_2", "mat_3", "mat_4", "degradation"),
        header=False,
        tasks=("PCE10", "WF3"),
        sha256="7bcd9cc78072836f9597e87c64fcfc5929192d6a0bcb5abaae1232d20564a911",
    ),
    "pipetting_by_liquid": Original(
        address=f"{OLYMPUS}/src/olympus/datasets/dataset_liquid_{{}}/data.csv",
        columns=(
            "liquid",
            "src_flow",
            "dst_flow",
            "airgap",
            "post_airgap",
            "src_equib",
            "dst_equib",
            "error",
        ),
        header=False,
        tasks=("dce", "toluene", "water"),
        sha256="8d8959431c412a961b6941a019ae4dd12c932cfb1655ea60624ac8966eae89c4",
    ),
    "suzuki_by_pair": Original(
        address=f"{EDBO}/experiments/data/suzuki/experiment_index.csv",
        columns=("substrates", "Ligand_SMILES", "Base_SMILES", "Solvent_SMILES", "yield"),
        joined=("Electrophile_SMILES", "Nucleophile_SMILES"),
        sha256="9a2bbbe87e8b0ffc08a92434660bb2b4453d355c0817927e58ad50a95c25d8aa",
    ),
}
