"""Published campaigns in which every row was measured, so that they can be replayed."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PublishedCampaign:
    """A table of experiments with its goals. Every other column is an input.

    `goals` maps each result to "maximize" or "minimize", and the first is the one to learn
    where a study needs a single target. `molecules` names the columns of SMILES. A *family* holds
    several related campaigns, which its column `task` tells apart.
    """

    goals: dict[str, str]
    credit: str
    molecules: tuple[str, ...] = ()
    task: str | None = None


CAMPAIGNS = {
    "agnp": PublishedCampaign(goals={"loss": "minimize"}, credit="Mekki-Berrada et al. 2021"),
    "arylation_yield_cost": PublishedCampaign(
        goals={"yield": "maximize", "cost": "minimize"}, credit="Garrido Torres et al. 2022"
    ),
    "concrete": PublishedCampaign(goals={"strength": "maximize"}, credit="Yeh 1998"),
    "crossed_barrel": PublishedCampaign(
        goals={"toughness": "maximize"}, credit="Gongora et al. 2020"
    ),
    "direct_arylation": PublishedCampaign(
        goals={"yield": "maximize"},
        credit="Shields et al. 2021",
        molecules=("Base_SMILES", "Ligand_SMILES", "Solvent_SMILES"),
    ),
    "enamine10k": PublishedCampaign(
        goals={"score": "minimize"}, credit="Graff et al. 2021", molecules=("smiles",)
    ),
    "hplc": PublishedCampaign(goals={"peak_area": "maximize"}, credit="Roch et al. 2018"),
    "perovskite_gap": PublishedCampaign(goals={"hse_gap": "minimize"}, credit="Kim et al. 2017"),
    "photodegradation": PublishedCampaign(
        goals={"degradation": "minimize"}, credit="Langner et al. 2020"
    ),
    "photoswitch": PublishedCampaign(
        goals={"E isomer pi-pi* wavelength in nm": "maximize"},
        credit="Griffiths et al. 2022",
        molecules=("SMILES",),
    ),
    "redoxmers": PublishedCampaign(
        goals=dict.fromkeys(["abs_lam_diff", "ered", "gsol"], "minimize"),
        credit="Agarwal et al. 2021",
    ),
    "steels": PublishedCampaign(
        goals=dict.fromkeys(["yield strength", "tensile strength", "elongation"], "maximize"),
        credit="Conduit and Bajaj",
    ),
    "suzuki": PublishedCampaign(
        goals={"yield": "maximize"},
        credit="Perera et al. 2018",
        molecules=tuple(
            f"{role}_SMILES"
            for role in ("Electrophile", "Nucleophile", "Ligand", "Base", "Solvent")
        ),
    ),
    "alkox": PublishedCampaign(goals={"conversion": "maximize"}, credit="Häse et al. 2020"),
    "autoam": PublishedCampaign(goals={"Score": "maximize"}, credit="Deneault et al. 2021"),
    "colors_bob": PublishedCampaign(
        goals={"difference_to_green": "minimize"}, credit="Roch et al. 2018"
    ),
    "colors_n9": PublishedCampaign(
        goals={"difference_to_green": "minimize"}, credit="Roch et al. 2018"
    ),
    "esol": PublishedCampaign(
        goals={"measured log solubility in mols per litre": "maximize"},
        credit="Delaney 2004",
        molecules=("smiles",),
    ),
    "fullerenes": PublishedCampaign(goals={"product": "maximize"}, credit="Walker et al. 2017"),
    "nickel_suzuki": PublishedCampaign(
        goals={"product_1_area%": "maximize"}, credit="Sin et al. 2025"
    ),
    "opv_overlap": PublishedCampaign(goals={"PredictedSO": "maximize"}, credit="Friday"),
    "perovskite_stability": PublishedCampaign(
        goals={"Instability index": "minimize"}, credit="Sun et al. 2021"
    ),
    "suzuki_tetrazole": PublishedCampaign(goals={"yield": "maximize"}, credit="Häse et al. 2020"),
    "additives_by_plate": PublishedCampaign(
        goals={"objective": "maximize"},
        credit="Prieto Kullmer et al. 2022",
        molecules=("additives",),
        task="plate",
    ),
    "arylation_by_pair": PublishedCampaign(
        goals={"yield": "maximize"},
        credit="Wang et al. 2024",
        molecules=("substrates", "ligand_smiles"),
        task="substrates",
    ),
    "arylation_by_temperature": PublishedCampaign(
        goals={"yield": "maximize"},
        credit="Shields et al. 2021",
        molecules=("Base_SMILES", "Ligand_SMILES", "Solvent_SMILES"),
        task="Temp_C",
    ),
    "borylation_by_electrophile": PublishedCampaign(
        goals={"yield": "maximize"}, credit="Stevens et al. 2022", task="electrophile_name"
    ),
    "cn_coupling_by_pair": PublishedCampaign(
        goals={"miser_area_count": "maximize"}, credit="Santanilla et al. 2015", task="substrates"
    ),
    "deoxyfluorination_by_alcohol": PublishedCampaign(
        goals={"yield": "maximize"},
        credit="Nielsen et al. 2018",
        molecules=("substrate_smiles", "base_smiles", "fluoride_smiles"),
        task="substrate_smiles",
    ),
    "flow_suzuki_by_case": PublishedCampaign(
        goals={"yield": "maximize", "turnover": "maximize"},
        credit="Reizman et al. 2016",
        task="case",
    ),
    "nickel_ligands_by_pair": PublishedCampaign(
        goals={"yield": "maximize"},
        credit="Newman-Stonebraker et al. 2021",
        molecules=("substrates", "ligand_smiles"),
        task="substrates",
    ),
    "photodegradation_by_polymer": PublishedCampaign(
        goals={"degradation": "minimize"}, credit="Langner et al. 2020", task="polymer"
    ),
    "pipetting_by_liquid": PublishedCampaign(
        goals={"error": "minimize"}, credit="the Olympus authors", task="liquid"
    ),
    "suzuki_by_pair": PublishedCampaign(
        goals={"yield": "maximize"},
        credit="Perera et al. 2018",
        molecules=("substrates", "Base_SMILES", "Ligand_SMILES", "Solvent_SMILES"),
        task="substrates",
    ),
}
