"""Published campaigns in which every row was measured, so that they can be replayed."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PublishedCampaign:
    """A table of experiments with its goals. Every other column is an input.

    `goals` maps each result to "maximize" or "minimize", and the first is the one to learn
    where a study needs a single target. `molecules` names the columns of SMILES.
    """

    goals: dict[str, str]
    credit: str
    molecules: tuple[str, ...] = ()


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
}
