"""Well-log curves and production rates."""

from softsense.signals.entry import Signal

_RATE_HOLD = 900.0


def _curve(name: str, unit: str, description: str, valid: tuple[float, float], aliases: str) -> Signal:
    return Signal(name, unit, "log", description, valid, tuple(aliases.split()))


def _rate(name: str, unit: str, description: str, aliases: str) -> Signal:
    return Signal(name, unit, "tag", description, (0, 1e6), tuple(aliases.split()), _RATE_HOLD)


SIGNALS = (
    _curve(
        "resistivity",
        "ohm.m",
        "Deep resistivity",
        (0.01, 100_000),
        "RT RDEP RD RESD ILD RILD LLD RLLD HLLD AT90 AHT90 AF90 RT90 RLA5 HDRS IDPH RACEHM RPCEHM "
        "deep_resistivity 电阻率 深电阻率 深侧向 深感应",
    ),
    _curve(
        "shallow_resistivity",
        "ohm.m",
        "Medium or shallow resistivity",
        (0.01, 100_000),
        "RMED RMD RESM ILM RILM LLS RLLS HLLS RS RSHA RESS AT30 SFLU SFL LL8 RXO MSFL "
        "medium_resistivity 浅电阻率 浅侧向 中感应",
    ),
    _curve("porosity", "fraction", "Porosity", (0, 0.6), "PHIF PHIE PHIT PHI POR PIGN PORD PHID DPHI 孔隙度"),
    _curve(
        "permeability", "mD", "Permeability", (0, 100_000), "KLOGH PERM KINT KTIM KCOATES KSDR MPERM 渗透率"
    ),
    _curve(
        "sw",
        "fraction",
        "Water saturation; set rw to compute it from resistivity",
        (0.001, 1.5),
        "SWE SWT SUWI water_saturation 含水饱和度",
    ),
    _curve(
        "swi",
        "fraction",
        "Irreducible water saturation",
        (0.01, 0.999),
        "SWIRR SWIR SWC irreducible_water 束缚水饱和度",
    ),
    _curve("shale_volume", "fraction", "Shale volume", (0, 1), "VSH VSHALE VCL VCLAY VSH_GR 泥质含量"),
    _curve("gamma_ray", "gAPI", "Natural gamma ray", (0, 2000), "GR GRC GR_EDTC ECGR SGR CGR GAMMA 自然伽马"),
    _curve("sp", "mV", "Spontaneous potential", (-500, 500), "SSP spontaneous_potential 自然电位"),
    _curve("sonic", "us/ft", "Compressional slowness", (30, 300), "DT DTC DTCO AC DT24 声波时差 声波"),
    _curve("bulk_density", "g/cm3", "Bulk density", (1, 3.5), "RHOB RHOZ DEN ZDEN 体积密度 补偿密度"),
    _curve("neutron_porosity", "fraction", "Neutron porosity", (-0.15, 1), "NPHI TNPH NPOR CNL 补偿中子"),
    _curve("nmr_porosity", "fraction", "NMR porosity", (0.001, 0.6), "MPHI TCMR CMRP MPHE MPHS 核磁孔隙度"),
    _curve(
        "nmr_bound_fluid", "fraction", "NMR bound-fluid volume", (0.001, 0.6), "MBVI BVI BFV 束缚流体体积"
    ),
    _curve(
        "nmr_free_fluid", "fraction", "NMR free-fluid volume", (0, 0.6), "MFFI FFI CMFF MBVM 可动流体体积"
    ),
    _curve("formation_temp", "°C", "Formation temperature", (-5, 350), "FTEMP TEMP 地层温度"),
    Signal("layer", "", "log", "The layer that a depth belongs to", aliases=("层号",), text=True),
    Signal("layer_class", "", "log", "A layer's class", aliases=("水淹级别",), text=True),
    _rate("oil_rate", "m3/d", "Oil rate at the surface, by volume", "QO WOPR BORE_OIL_VOL"),
    _rate("water_rate", "m3/d", "Water rate at the surface, by volume", "QW WWPR BORE_WAT_VOL"),
    _rate("oil_mass_rate", "t/d", "Oil rate by mass", "日产油"),
    _rate("water_mass_rate", "t/d", "Water rate by mass", ""),
)
