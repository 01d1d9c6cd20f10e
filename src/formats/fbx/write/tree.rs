//! FBX's nodes, objects and connections, and their binary form.

use std::io::Cursor;

use fbxcel::low::FbxVersion;
use fbxcel::low::v7400::ArrayAttributeEncoding;
use fbxcel::writer::v7400::binary::{Error, FbxFooter, Writer};
use glam::{DAffine3, DMat4, DVec3};

/// Autodesk's reader checks that the file id, the footer id and the creation time match. These are for one fixed time,
/// so that exports are reproducible.
const FILE_ID: [u8; 16] = 0x28b3_2aeb_b624_ccc2_bfc8_b02a_a92b_fcf1_u128.to_be_bytes();
const FOOTER_ID: [u8; 16] = 0xfabc_ab09_d0c8_d466_b176_fb83_1cf7_267e_u128.to_be_bytes();
/// Arrays with fewer elements are not compressed, since they would grow.
const MIN_COMPRESSED_LEN: usize = 32;
const CREATION_TIME: &str = "1970-01-01 10:00:00:000";

pub(crate) enum Datum {
    Flag(bool),
    Int(i32),
    Long(i64),
    Real(f64),
    Text(String),
    Bytes(Vec<u8>),
    Ints(Vec<i32>),
    Longs(Vec<i64>),
    Floats(Vec<f32>),
    Reals(Vec<f64>),
}

macro_rules! data {
    ($($kind:ident: $from:ty),*) => {
        $(impl From<$from> for Datum {
            fn from(value: $from) -> Self {
                Self::$kind(value.into())
            }
        })*
    };
}
data!(Flag: bool, Int: i32, Long: i64, Real: f64, Text: &str, Bytes: Vec<u8>, Ints: Vec<i32>, Longs: Vec<i64>, Floats: Vec<f32>, Reals: Vec<f64>);

impl From<DAffine3> for Datum {
    fn from(matrix: DAffine3) -> Self {
        Self::Reals(DMat4::from(matrix).to_cols_array().into())
    }
}

pub(crate) struct FbxNode {
    name: &'static str,
    data: Vec<Datum>,
    children: Vec<Self>,
}

pub(crate) fn leaf(name: &'static str, datum: impl Into<Datum>) -> FbxNode {
    FbxNode { name, data: vec![datum.into()], children: Vec::new() }
}

pub(crate) fn list(name: &'static str, children: impl IntoIterator<Item = FbxNode>) -> FbxNode {
    FbxNode { name, data: Vec::new(), children: Vec::new() }.with(children)
}

/// `kind` is the property's type, label and flags.
pub(crate) fn property(name: &str, kind: [&str; 3], values: impl IntoIterator<Item = Datum>) -> FbxNode {
    FbxNode {
        name: "P",
        data: [name].into_iter().chain(kind).map(Datum::from).chain(values).collect(),
        children: Vec::new(),
    }
}

/// A vector property that can be animated.
pub(crate) fn vector(name: &str, kind: &str, value: DVec3) -> FbxNode {
    property(name, [kind, "", "A"], value.to_array().map(Datum::from))
}

pub(crate) fn number(name: &str, value: f64) -> FbxNode {
    property(name, ["Number", "", "A"], [value.into()])
}

pub(crate) fn properties(all: impl IntoIterator<Item = FbxNode>) -> FbxNode {
    list("Properties70", all)
}

impl FbxNode {
    pub(crate) fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    fn write(&self, writer: &mut Writer<Cursor<Vec<u8>>>) -> Result<(), Error> {
        let encoding = |count: usize| (count >= MIN_COMPRESSED_LEN).then_some(ArrayAttributeEncoding::Zlib);
        let mut out = writer.new_node(self.name)?;
        for datum in &self.data {
            match datum {
                &Datum::Flag(value) => out.append_bool(value),
                &Datum::Int(value) => out.append_i32(value),
                &Datum::Long(value) => out.append_i64(value),
                &Datum::Real(value) => out.append_f64(value),
                Datum::Text(text) => out.append_string_direct(text),
                Datum::Bytes(bytes) => out.append_binary_direct(bytes),
                Datum::Ints(values) => out.append_arr_i32_from_iter(encoding(values.len()), values.iter().copied()),
                Datum::Longs(values) => out.append_arr_i64_from_iter(encoding(values.len()), values.iter().copied()),
                Datum::Floats(values) => out.append_arr_f32_from_iter(encoding(values.len()), values.iter().copied()),
                Datum::Reals(values) => out.append_arr_f64_from_iter(encoding(values.len()), values.iter().copied()),
            }?;
        }
        for child in &self.children {
            child.write(writer)?;
        }
        writer.close_node()
    }
}

/// An object's id. The scene's root is 0.
pub(crate) type Id = i64;

#[derive(Default)]
pub(crate) struct FbxDocument {
    objects: Vec<FbxNode>,
    connections: Vec<FbxNode>,
}

impl FbxDocument {
    /// Adds an object. The array is its FBX node's name, its class and its subclass.
    pub(crate) fn add(
        &mut self,
        [node, class, subclass]: [&'static str; 3],
        name: &str,
        children: impl IntoIterator<Item = FbxNode>,
    ) -> Id {
        let id = 1000 + self.objects.len() as Id;
        let name = format!("{}\0\u{1}{class}", name.replace(char::is_control, " "));
        self.objects.push(
            FbxNode { name: node, data: vec![id.into(), name.as_str().into(), subclass.into()], children: Vec::new() }
                .with(children),
        );
        id
    }

    /// Connects an object to a parent object, or to one of the parent's properties.
    pub(crate) fn connect(&mut self, child: Id, parent: Id, property: Option<&str>) {
        let data = [property.map_or("OO", |_| "OP").into(), child.into(), parent.into()]
            .into_iter()
            .chain(property.map(Datum::from));
        self.connections.push(FbxNode { name: "C", data: data.collect(), children: Vec::new() });
    }

    /// Encodes the file, which declares centimetres and Y up.
    pub(crate) fn finish(self) -> Result<Vec<u8>, Error> {
        let axes = [
            ("UpAxis", 1),
            ("UpAxisSign", 1),
            ("FrontAxis", 2),
            ("FrontAxisSign", 1),
            ("CoordAxis", 0),
            ("CoordAxisSign", 1),
        ];
        let axes = axes.map(|(name, value): (_, i32)| property(name, ["int", "Integer", ""], [value.into()]));
        let units = ["UnitScaleFactor", "OriginalUnitScaleFactor"]
            .map(|name| property(name, ["double", "Number", ""], [1.0.into()]));
        let sixty_a_second = property("TimeMode", ["enum", "", ""], [3.into()]);
        let mut counts = indexmap::IndexMap::from([("GlobalSettings", 1)]);
        for object in &self.objects {
            *counts.entry(object.name).or_default() += 1;
        }
        let kinds = counts.iter().map(|(&name, &count)| leaf("ObjectType", name).with([leaf("Count", count)]));
        let scene = FbxNode {
            name: "Document",
            data: vec![999_i64.into(), "Scene".into(), "Scene".into()],
            children: vec![leaf("RootNode", 0_i64)],
        };
        let top = [
            list(
                "FBXHeaderExtension",
                [
                    leaf("FBXHeaderVersion", 1003),
                    leaf("FBXVersion", 7400),
                    leaf("EncryptionType", 0),
                    leaf("Creator", "lodscope"),
                ],
            ),
            leaf("FileId", FILE_ID.to_vec()),
            leaf("CreationTime", CREATION_TIME),
            leaf("Creator", "lodscope"),
            list(
                "GlobalSettings",
                [leaf("Version", 1000), properties(axes.into_iter().chain(units).chain([sixty_a_second]))],
            ),
            list("Documents", [leaf("Count", 1), scene]),
            list("References", []),
            list(
                "Definitions",
                [leaf("Version", 100), leaf("Count", counts.values().sum::<i32>())].into_iter().chain(kinds),
            ),
            list("Objects", self.objects),
            list("Connections", self.connections),
        ];
        let mut writer = Writer::new(Cursor::new(Vec::new()), FbxVersion::V7_4)?;
        for node in &top {
            node.write(&mut writer)?;
        }
        Ok(writer.finalize_and_flush(&FbxFooter { unknown1: Some(&FOOTER_ID), ..FbxFooter::default() })?.into_inner())
    }
}
