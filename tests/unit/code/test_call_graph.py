"""Every project here has a namesake of the function, whose callers must not be mixed up with its own."""


def callers(index, name, path):
    (symbol,) = [symbol for symbol in index.find(name) if symbol.path == path]
    return {call.caller.name: call.certainty for call in index.callers(symbol)}


def test_python_callers_resolve_through_imports_classes_and_types(index_of):
    index = index_of(
        {
            "src/shop/__init__.py": "from .store import Store, load as fetch",
            "src/shop/store.py": """
                def load(): ...
                def make() -> "Store | None": ...
                class Store:
                    def __init__(self): ...
                    def save(self): ...
                    def flush(self): self.save()
            """,
            "src/shop/other.py": """
                import json
                def load(): ...
                class Draft:
                    def save(self): ...
                def namesakes(draft: Draft): load(); json.load(); draft.save()
            """,
            "src/shop/use.py": """
                import shop.store
                from shop import Store, fetch
                from . import store as module
                from .store import *
                def renamed(): fetch()
                def dotted(): shop.store.load()
                def aliased(): module.load()
                def starred(): load()
                def shadowed(load): load()
                def typed(store: Store): store.save()
                def built(): store = Store(); store.save()
                def returned(): make().save()
                def unknown(thing): thing.save()
                class Child(Store):
                    def save(self): super().save()
                    def inherited(self): self.flush()
                class Holder:
                    def __init__(self, store: Store): self.store = store
                    def field(self): self.store.save()
            """,
        }
    )
    path = "src/shop/store.py"
    assert callers(index, "load", path) == dict.fromkeys(["renamed", "dotted", "aliased", "starred"], "certain")
    assert callers(index, "Store.save", path) == {
        **dict.fromkeys(["Store.flush", "Child.save"], "certain"),
        **dict.fromkeys(["typed", "built", "returned", "Holder.field"], "likely"),
        "unknown": "possible",
    }
    assert callers(index, "flush", path) == {"Child.inherited": "certain"}
    assert callers(index, "Store.__init__", path) == {"built": "certain"}
    assert callers(index, "Child.save", "src/shop/use.py")["Store.flush"] == "possible"


def test_typescript_callers_resolve_through_barrels_defaults_and_fields(index_of):
    index = index_of(
        {
            "src/lib/store.ts": """
                export function load() {}
                export default function start() {}
                export class Store { save() {} }
            """,
            "src/lib/index.ts": "export * from './store.js'; export { load as fetchAll } from './store';",
            "src/other.ts": """
                import { load as read } from 'left-pad';
                function load() {}
                class Draft { save() {} }
                function namesakes(draft: Draft) { load(); read(); draft.save(); }
            """,
            "src/use.ts": """
                import { load, fetchAll, Store } from './lib';
                import * as lib from '@/lib';
                import begin from './lib/store';
                function barrel() { load(); }
                function renamed() { fetchAll(); }
                function spaced() { lib.load(); }
                const byDefault = () => begin();
                function built() { const store = new Store(); store.save(); }
                class Holder { constructor(private store: Store) {} field() { this.store.save(); } }
            """,
        }
    )
    path = "src/lib/store.ts"
    assert callers(index, "load", path) == dict.fromkeys(["barrel", "renamed", "spaced"], "certain")
    assert callers(index, "start", path) == {"byDefault": "certain"}
    assert callers(index, "Store.save", path) == {"built": "likely", "Holder.field": "likely"}


def test_commonjs_callers_resolve_through_require(index_of):
    index = index_of(
        {
            "store.js": "function load() {}\nmodule.exports = { load };",
            "start.js": "module.exports = function start() {};",
            "other.js": "function load() {}\nfunction namesake() { load(); }",
            "use.js": """
                const store = require('./store'), begin = require('./start');
                const { load: read } = require('./store');
                function whole() { store.load(); }
                function picked() { read(); }
                function called() { begin(); }
            """,
        }
    )
    assert callers(index, "load", "store.js") == {"whole": "certain", "picked": "certain"}
    assert callers(index, "start", "start.js") == {"called": "certain"}


def test_go_callers_resolve_through_packages_receivers_and_embedding(index_of):
    index = index_of(
        {
            "go.mod": "module example.com/shop\n",
            "store/type.go": "package store\ntype Store struct{}\nfunc New() (*Store, error) { return nil, nil }\n",
            "store/save.go": "package store\nfunc (s *Store) Save() {}\nfunc (s *Store) Flush() { s.Save(); New() }\n",
            "main.go": """
                package main
                import ("errors"; db "example.com/shop/store")
                type Draft struct{}
                type Child struct { *db.Store }
                type Holder struct { store *db.Store }
                type Saver interface { Save() }
                func (d Draft) Save() {}
                func namesakes(d Draft) { d.Save(); errors.New("") }
                func returned() { s, _ := db.New(); s.Save() }
                func embedded(c Child) { c.Save() }
                func abstract(s Saver) { s.Save() }
                func (h *Holder) field() { h.store.Save() }
            """,
        }
    )
    assert callers(index, "New", "store/type.go") == {"Store.Flush": "certain", "returned": "certain"}
    assert callers(index, "Store.Save", "store/save.go") == {
        **dict.fromkeys(["Store.Flush", "returned", "embedded", "Holder.field"], "likely"),
        "abstract": "possible",
    }


def test_rust_callers_resolve_through_modules_impls_and_macros(index_of):
    index = index_of(
        {
            "Cargo.toml": '[package]\nname = "my-shop"\n',
            "src/lib.rs": "mod other; mod store; pub use store::{load, Store};\nfn nested() { store::load(); }",
            "src/store.rs": """
                pub fn load() {}
                pub struct Store;
                impl Store { pub fn new() -> Self { Store } pub fn save(&self) {} fn flush(&self) { self.save() } }
                #[cfg(test)]
                mod tests { use super::*; #[test] fn in_macro() { assert_eq!(load(), ()); } }
            """,
            "src/other.rs": """
                use crate::store::{self, Store as Db};
                fn load() {}
                fn namesake() { load(); }
                fn rooted() { crate::store::load(); }
                fn by_module() { store::load(); }
                fn typed(db: &mut Db) { db.save(); }
            """,
            "tests/it.rs": "use my_shop::{load, Store};\nfn outside() { load(); let s = Store::new(); s.save(); }",
        }
    )
    expected = dict.fromkeys(["nested", "in_macro", "rooted", "by_module", "outside"], "certain")
    assert callers(index, "load", "src/store.rs") == expected
    assert callers(index, "Store::save", "src/store.rs") == {
        "Store.flush": "certain",
        "typed": "likely",
        "outside": "likely",
    }
    assert index.test_files == ["src/store.rs", "tests/it.rs"]


def test_java_callers_resolve_through_packages_fields_and_inheritance(index_of):
    index = index_of(
        {
            "src/main/java/shop/Store.java": """
                package shop;
                public class Store { public static void load() {} public void save() {} void flush() { save(); } }
            """,
            "src/main/java/shop/Child.java": "package shop; class Child extends Store { void inherited() { save(); } }",
            "src/main/java/app/Use.java": """
                package app;
                import shop.Store;
                import static shop.Store.load;
                class Use {
                    private Store store;
                    void field() { store.save(); }
                    void built() { var s = new Store(); s.save(); }
                    void imported() { load(); }
                    void namesake(Draft draft) { draft.save(); }
                }
                class Draft { void save() {} }
            """,
            "src/test/java/shop/StoreTest.java": "package shop; class StoreTest { void loads() { Store.load(); } }",
        }
    )
    path = "src/main/java/shop/Store.java"
    assert callers(index, "load", path) == {"Use.imported": "certain", "StoreTest.loads": "certain"}
    assert callers(index, "Store.save", path) == {
        **dict.fromkeys(["Store.flush", "Child.inherited"], "certain"),
        **dict.fromkeys(["Use.field", "Use.built"], "likely"),
    }


def test_cycles_of_imports_bases_and_assignments_end(index_of):
    ring = {f"m{n}.py": "".join(f"from m{other} import *\n" for other in range(14)) for n in range(14)}
    index = index_of(
        {
            **ring,
            "a.py": "from b import B, ghost\nfrom m0 import *\nclass A(B):\n def run(self): x = x.y(); x.run(); z()",
            "b.py": "from a import A, ghost\nclass B(A):\n  def go(self): self.run(); ghost()",
        }
    )
    assert callers(index, "A.run", "a.py")["B.go"] == "certain"
