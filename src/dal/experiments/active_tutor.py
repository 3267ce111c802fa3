"""Both papers at once: labels chosen by each strategy, then a plain or a tutored network."""

from dataclasses import replace

from dal.experiments import active
from dal.experiments.replay import Arm
from dal.experiments.study import Study, Tables, each_repeat
from dal.seeds import derive
from dal.settings import changed
from dal.tutor.data import prepare
from dal.tutor.fitting import predictions
from dal.tutor.pipeline import Tutor
from dal.tutor.small_network import fit_small_network, for_dnn1


def _compare(study: Study, arm: Arm) -> list[dict[str, object]]:
    table, repeat = study.data, arm.repeat
    settings = replace(study.settings, seed=derive(study.settings.seed, repeat.number, "tutor"))
    rows = repeat.rows[arm.labelled]
    given = table.features.iloc[rows], table.labels[rows], table.task
    unseen, truth = table.features.iloc[repeat.split.test], table.labels[repeat.split.test]
    encoder, data = prepare(*given, for_dnn1(settings), settings.seed, study.device)
    network = Tutor(data, settings).baseline().network
    found = {"plain": (predictions(network, data, encoder.transform(unseen)), data.cost(network))}
    pool = table.features.iloc[repeat.rows[arm.state.rows.untried]]
    for name, drawn in {"tutored": False, "tutored with the pool": True}.items():
        own = changed(settings, {"tutor": {"pool": drawn}})
        model = fit_small_network(*prepare(*given, own, own.seed, study.device, pool), own)
        found[name] = model.predict(model.encoder.schema.matrix(unseen)).values, model.cost
    return [
        {"strategy": arm.strategy, "model": name, "n_train": len(rows)}
        | data.target.score(predicted, truth)
        | cost._asdict()
        for name, (predicted, cost) in found.items()
    ]


def repeats(study: Study) -> None:
    arms = active.rounds(study).arms

    def work(repeat: int) -> Tables:
        own = [arm for arm in arms if arm.repeat.number == repeat]
        return {"tutored": [line for arm in own for line in _compare(study, arm)]}

    each_repeat(study, work, {})
