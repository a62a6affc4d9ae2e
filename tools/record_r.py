"""Record R's output in `validation/reference`. It needs R with vcdExtra, coin, difR and survey."""

from pygmh.qualify import peers, survey

for peer in (peers, survey):
    values = peer.live_values()
    if lost := set(peer.recorded_values()["peer"]) - set(values["peer"]):
        raise SystemExit(f"Install {', '.join(sorted(lost))} first, or their values would be lost.")
    values.to_csv(peer.RECORDED, index=False, lineterminator="\n")
