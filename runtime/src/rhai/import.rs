//! `import`, of installed modules and of files.

use std::collections::BTreeSet;
use std::path::Path;

use rhai::module_resolvers::StaticModuleResolver;
use rhai::{
    AST, EvalAltResult, EvalContext, ImmutableString, Module, Position, Scope, Shared, Stmt,
};

use super::Outcome;
use super::engine::with_parser_room;
use super::frame::descend;
use super::library::File;
use super::node::{Node, Place};
use super::syntax::node_expr;
use super::vm::Runtime;

impl Runtime {
    /// Finds the module `name`, and leaves it where the `import` statement will look first.
    pub(super) fn import(
        &self,
        context: &mut EvalContext,
        name: &str,
        from: &Place,
        alias: Option<&ImmutableString>,
        position: Position,
    ) -> Outcome<()> {
        let installed = self.library.borrow().installed.get(name).cloned();
        let mut module = match installed {
            Some(module) => module,
            None => self.import_file(context, name, from, position)?,
        };
        if !module.is_indexed() {
            Shared::make_mut(&mut module).build_index();
        }
        if let Some(alias) = alias.filter(|it| !it.is_empty()) {
            let mut library = self.library.borrow_mut();
            library.outdate();
            let imports = &mut library.files[from.file].imports;
            imports.retain(|it| it.0 != alias);
            imports.push((alias.clone(), Shared::clone(&module)));
        }
        let mut resolver = StaticModuleResolver::new();
        resolver.insert(name, Module::clone(&module));
        context.global_runtime_state_mut().embedded_module_resolver = Some(resolver.into());
        Ok(())
    }

    /// The engine's resolver decides what may be imported.
    fn import_file(
        &self,
        context: &mut EvalContext,
        name: &str,
        from: &Place,
        position: Position,
    ) -> Outcome<Shared<Module>> {
        let engine = context.engine();
        let folder = Path::new(from.name.as_str())
            .parent()
            .unwrap_or(Path::new(""));
        let path = folder.join(name).with_extension("rhai");
        let key = path
            .canonicalize()
            .unwrap_or_else(|_| path.clone())
            .display()
            .to_string();
        let path = path.display().to_string();
        match self.library.borrow().imported.get(&key) {
            Some(Some(module)) => return Ok(Shared::clone(module)),
            Some(None) => {
                return Err(
                    format!("`{name}` imports itself, directly or through other files").into(),
                );
            }
            None => {}
        }
        let resolver = engine.module_resolver();
        let Some(ast) =
            with_parser_room(|| resolver.resolve_ast(engine, folder.to_str(), name, position))
        else {
            return resolver.resolve_raw(
                engine,
                context.global_runtime_state_mut(),
                &mut Scope::new(),
                name,
                position,
            );
        };
        let ast = ast.map_err(|error| match *error {
            EvalAltResult::ErrorInModule(_, inner, _) => {
                EvalAltResult::ErrorInModule(path.clone(), inner, position).into()
            }
            _ => error,
        })?;
        self.library.borrow_mut().imported.insert(key.clone(), None);
        let module = self.run_module(context, &ast, &path).map(Shared::new);
        let imported = &mut self.library.borrow_mut().imported;
        match &module {
            Ok(module) => imported.insert(key, Some(Shared::clone(module))),
            Err(_) => imported.remove(&key),
        };
        module.map_err(|error| EvalAltResult::ErrorInModule(path, error, position).into())
    }

    fn run_module(&self, context: &mut EvalContext, ast: &AST, path: &str) -> Outcome<Module> {
        let file = self.library.borrow().files.len();
        self.library.borrow_mut().files.push(File::default());
        let code = self.rewrite(
            ast,
            &Place {
                name: path.into(),
                file,
            },
            BTreeSet::new(),
        )?;
        let mut functions = Module::new();
        functions.set_id(path);
        let mut library = self.library.borrow_mut();
        for function in code.functions {
            // A closure can be called from anywhere, long after this file has run.
            if !rhai::is_valid_identifier(&function.name) {
                library.add_function(Shared::clone(&function));
            }
            functions.set_script_fn(function);
        }
        let functions = Shared::new(functions);
        library.files[file].functions = Some(Shared::clone(&functions));
        drop(library);

        let prelude = Stmt::Expr(node_expr(Node::Prelude(file), [], Position::NONE).into());
        let mut ast = AST::new([prelude].into_iter().chain(code.statements), functions);
        ast.set_source(path);
        let engine = context.engine();
        let global = context.global_runtime_state_mut();
        global.lib[..2].clone_from_slice(&self.library.borrow().modules());
        descend(|| Module::eval_ast_as_new_raw(engine, &mut Scope::new(), global, &ast))
    }
}
