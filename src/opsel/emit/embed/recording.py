"""Says what a build records of an embedded model. `check` asks the same of an update."""

from opsel.emit.embed.interface import NamedModel
from opsel.emit.embed.pools import LoaderPools
from opsel.emit.embed.signature import interface_hash
from opsel.files.chunks import digest
from opsel.pte.model import Method
from opsel.pte.state import shares_state
from opsel.selection.stored.built_in import BuiltInModel


def direct_record(embedded: NamedModel) -> BuiltInModel:
    return BuiltInModel(embedded.name, direct=digest(embedded.data, embedded.weights or b"")[:16])


def loader_record(
    embedded: NamedModel, pools: LoaderPools, per_delegate: int, shared_arena: bool
) -> BuiltInModel:
    methods = zip(embedded.model.methods, pools.buffers, strict=True)
    return BuiltInModel(
        embedded.name,
        methods={method.name: [ports_hash(method), *buffers] for method, buffers in methods},
        pool=pools.pool,
        temp=pools.load_temp,
        scratch=pools.scratch,
        per_delegate=per_delegate if pools.delegate_calls else 0,
        state="none" if shared_arena else "shared" if shares_state(embedded.model) else "own",
        weights=embedded.weights is not None,
    )


def ports_hash(method: Method) -> int:
    declared, loaded = interface_hash([method])
    return declared ^ loaded
