"""`dal export`: a model that runs without dal."""

from dal import files
from dal.cli import options


def main(argv: list[str]) -> None:
    parser = options.command("export", "Write a model, with its scaling and encoding.", "FILE")
    parser.add_argument("model", type=options.path, metavar="MODEL_DIR")
    parser.add_argument("--format", required=True, choices=["onnx", "c"])
    args = parser.parse_args(argv)
    from dal.models.c_export import as_c
    from dal.models.onnx_export import as_onnx
    from dal.models.saved import FILES, SavedModel

    options.check_out(args.out, args.force, [args.model / name for name in FILES])
    files.write(args.out, (as_c if args.format == "c" else as_onnx)(SavedModel.load(args.model)))
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1000:.1f} kB).")
