//! The declarations. C's enums are `c_int`.
#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_void};

/// Any of the library's objects.
pub(crate) type Handle = *mut c_void;
type Text = *const c_char;
type Octets = *const u8;
/// Handed back to a listener as it was given.
pub(crate) type Context = *mut c_void;

/// Where frames go.
#[repr(C)]
pub(crate) struct CommParameters {
    pub(crate) priority: u8,
    pub(crate) vlan: u16,
    pub(crate) appid: u16,
    pub(crate) destination: [u8; 6],
}

/// A struct of function pointers, and a way to look them all up.
macro_rules! functions {
    ($(#[$doc:meta])* $group:ident { $($name:ident($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        $(#[$doc])*
        pub(crate) struct $group {
            $(pub(crate) $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $group {
            /// Fails with the name of the first that is missing.
            pub(crate) fn find(library: &'static libloading::Library) -> Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: the version has been checked, so the name has the declared type. The
                    // library is never unloaded.
                    $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| stringify!($name))?,)*
                })
            }
        }
    };
}

functions! {
    /// What may be called before the version is known.
    Version {
        LibIEC61850_getVersionString() -> Text;
    }
}

functions! {
    /// What a default build has.
    Core {
        LinkedList_create() -> Handle;
        LinkedList_add(Handle, Handle);
        MmsValue_decodeMmsData(Octets, c_int, c_int, *mut c_int) -> Handle;
        MmsValue_delete(Handle);
        MmsValue_getElement(Handle, c_int) -> Handle;
        MmsValue_getType(Handle) -> c_int;
        MmsValue_toInt32(Handle) -> i32;

        GoosePublisher_createEx(*const CommParameters, Text, bool) -> Handle;
        GoosePublisher_setGoCbRef(Handle, Text);
        GoosePublisher_setDataSetRef(Handle, Text);
        GoosePublisher_setGoID(Handle, Text);
        GoosePublisher_setConfRev(Handle, u32);
        GoosePublisher_setSimulation(Handle, bool);
        GoosePublisher_setTimeAllowedToLive(Handle, u32);
        GoosePublisher_setStNum(Handle, u32);
        GoosePublisher_increaseStNum(Handle) -> u64;
        GoosePublisher_publish(Handle, Handle) -> c_int;

        GooseSubscriber_create(Text, Handle) -> Handle;
        GooseSubscriber_setAppId(Handle, u16);
        GooseSubscriber_setDstMac(Handle, Octets);
        GooseSubscriber_setListener(Handle, extern "C" fn(Handle, Context), Context);
        GooseSubscriber_isValid(Handle) -> bool;
        GooseSubscriber_getStNum(Handle) -> u32;
        GooseSubscriber_getSqNum(Handle) -> u32;
        GooseReceiver_create() -> Handle;
        GooseReceiver_setInterfaceId(Handle, Text);
        GooseReceiver_addSubscriber(Handle, Handle);
        GooseReceiver_start(Handle);
        GooseReceiver_isRunning(Handle) -> bool;
        GooseReceiver_tick(Handle) -> bool;
        GooseReceiver_stop(Handle);
        GooseReceiver_destroy(Handle);

        SVPublisher_createEx(*const CommParameters, Text, bool) -> Handle;
        SVPublisher_addASDU(Handle, Text, Text, u32) -> Handle;
        SVPublisher_setupComplete(Handle);
        SVPublisher_publish(Handle);
        SVPublisher_ASDU_addINT8(Handle) -> c_int;
        SVPublisher_ASDU_addINT32(Handle) -> c_int;
        SVPublisher_ASDU_setINT8(Handle, c_int, i8);
        SVPublisher_ASDU_setINT32(Handle, c_int, i32);
        SVPublisher_ASDU_setSmpCnt(Handle, u16);

        SVSubscriber_create(Octets, u16) -> Handle;
        SVSubscriber_setListener(Handle, extern "C" fn(Handle, Context, Handle), Context);
        SVSubscriber_ASDU_getSmpCnt(Handle) -> u16;
        SVSubscriber_ASDU_getDataSize(Handle) -> c_int;
        SVSubscriber_ASDU_getINT32(Handle, c_int) -> i32;
        SVReceiver_create() -> Handle;
        SVReceiver_setInterfaceId(Handle, Text);
        SVReceiver_addSubscriber(Handle, Handle);
        SVReceiver_start(Handle);
        SVReceiver_isRunning(Handle) -> bool;
        SVReceiver_tick(Handle) -> bool;
        SVReceiver_stop(Handle);
        SVReceiver_destroy(Handle);

        IedModel_create(Text) -> Handle;
        IedModel_destroy(Handle);
        LogicalDevice_create(Text, Handle) -> Handle;
        LogicalNode_create(Text, Handle) -> Handle;
        CDC_ENS_create(Text, Handle, u32) -> Handle;
        DataObject_create(Text, Handle, c_int) -> Handle;
        DataAttribute_create(Text, Handle, c_int, c_int, u8, c_int, u32) -> Handle;
        DataSet_create(Text, Handle) -> Handle;
        DataSetEntry_create(Handle, Text, c_int, Text) -> Handle;
        ReportControlBlock_create(Text, Handle, Text, bool, Text, u32, u8, u8, u32, u32) -> Handle;
        ReportControlBlock_getRptEna(Handle) -> bool;
        IedServer_createWithTlsSupport(Handle, Handle) -> Handle;
        IedServer_setLocalIpAddress(Handle, Text);
        IedServer_start(Handle, c_int);
        IedServer_isRunning(Handle) -> bool;
        IedServer_lockDataModel(Handle);
        IedServer_unlockDataModel(Handle);
        IedServer_updateInt32AttributeValue(Handle, Handle, i32);
        IedServer_updateVisibleStringAttributeValue(Handle, Handle, Text);
        IedServer_stop(Handle);
        IedServer_destroy(Handle);

        IedConnection_createWithTlsSupport(Handle) -> Handle;
        IedConnection_setConnectTimeout(Handle, u32);
        IedConnection_installStateChangedHandler(Handle, extern "C" fn(Context, Handle, c_int), Context);
        IedConnection_connect(Handle, *mut c_int, Text, c_int);
        IedConnection_readObjectAsync(Handle, *mut c_int, Text, c_int, extern "C" fn(u32, Context, c_int, Handle), Context) -> u32;
        IedConnection_getRCBValues(Handle, *mut c_int, Text, Handle) -> Handle;
        IedConnection_setRCBValues(Handle, *mut c_int, Handle, u32, bool);
        IedConnection_installReportHandler(Handle, Text, Text, extern "C" fn(Context, Handle), Context);
        IedConnection_close(Handle);
        IedConnection_destroy(Handle);
        ClientReportControlBlock_getRptId(Handle) -> Text;
        ClientReportControlBlock_setRptEna(Handle, bool);
        ClientReportControlBlock_destroy(Handle);
        ClientReport_getDataSetValues(Handle) -> Handle;
    }
}

functions! {
    /// What a build with mbed TLS and the routed protocols has.
    Routed {
        RSession_create() -> Handle;
        RSession_setLocalAddress(Handle, Text, u16) -> c_int;
        RSession_setRemoteAddress(Handle, Text, u16) -> c_int;
        RSession_addMulticastGroup(Handle, Text) -> c_int;
        RSession_setMulticastTtl(Handle, c_int) -> c_int;
        RSession_addKey(Handle, u32, Octets, c_int, c_int, c_int) -> c_int;
        RSession_setActiveKey(Handle, u32) -> c_int;
        RSession_start(Handle) -> c_int;
        RSession_destroy(Handle);
        GoosePublisher_createRemote(Handle, u16) -> Handle;
        GooseReceiver_createRemote(Handle) -> Handle;
        SVPublisher_createRemote(Handle, u16) -> Handle;
        SVReceiver_createRemote(Handle) -> Handle;
    }
}

functions! {
    /// What a build with mbed TLS has.
    Secure {
        TLSConfiguration_create() -> Handle;
        TLSConfiguration_setMinTlsVersion(Handle, c_int);
        TLSConfiguration_setMaxTlsVersion(Handle, c_int);
        TLSConfiguration_clearCipherSuiteList(Handle);
        TLSConfiguration_addCipherSuite(Handle, c_int);
        TLSConfiguration_enableSessionResumption(Handle, bool);
        TLSConfiguration_setChainValidation(Handle, bool);
        TLSConfiguration_setAllowOnlyKnownCertificates(Handle, bool);
        TLSConfiguration_setTimeValidation(Handle, bool);
        TLSConfiguration_setOwnCertificate(Handle, Octets, c_int) -> bool;
        TLSConfiguration_setOwnKey(Handle, Octets, c_int, Text) -> bool;
        TLSConfiguration_addAllowedCertificate(Handle, Octets, c_int) -> bool;
        TLSConfiguration_addCACertificate(Handle, Octets, c_int) -> bool;
        TLSConfiguration_addCRL(Handle, Octets, c_int) -> bool;
    }
}
