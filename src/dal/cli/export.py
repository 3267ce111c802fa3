"""`dal export`: a model that runs without dal."""

from dal.cli import options

EXAMPLE = "dal export model --format c --prefix yield --out yield.c"


def main(argv: list[str]) -> None:
    description = "Write a model, with its scaling and encoding, as ONNX or as C."
    parser = options.command("export", description, "FILE", EXAMPLE)
    parser.add_argument("model", type=options.path, metavar="MODEL_DIR", help="from dal fit")
    parser.add_argument("--format", choices=["onnx", "c"], help="by default, the suffix of --out")
    parser.add_argument(
        "--prefix", default="dal", metavar="NAME", help="for C: the first word of every name"
    )
    parser.add_argument(
        "--status", action="store_true", help="for ONNX: add an output that marks doubtful rows"
    )
    args = parser.parse_args(argv)
    from dal.models.export.writing import export, format_of
    from dal.models.folder import FILES
    from dal.models.saved import load
    from dal.tables.output import check_out

    check_out(args.out, args.force, [args.model / name for name in FILES])
    format = args.format or format_of(args.out)
    written = export(
        load(args.model),
        args.out,
        format,
        prefix=args.prefix,
        status=args.status,
        replace=args.force,
    )
    sizes = [f"{path} ({path.stat().st_size / 1000:,.1f} kB)" for path in written]
    print(f"Wrote {' and '.join(sizes)}.")
