<?xml version="1.0" encoding="UTF-8"?>
<SCL xmlns="http://www.iec.ch/61850/2003/SCL" xmlns:v="urn:vendor" version="2007" revision="B" release="4">
  <Header id="Süd"/>
  <Communication>
    <SubNetwork name="bus">
      <ConnectedAP iedName="A" apName="S1">
        <Address><P type="IP">192.0.2.50</P></Address>
        <GSE ldInst="LD0" cbName="trip">
          <Address>
            <P type="MAC-Address">01-0c-cd-01-00-01</P><P type="APPID">1000</P>
            <P type="VLAN-ID">010</P><P type="VLAN-PRIORITY">6</P>
          </Address>
          <MinTime unit="s" multiplier="m">4</MinTime><MaxTime unit="s" multiplier="m">2000</MaxTime>
        </GSE>
        <SMV ldInst="LD0" cbName="samples">
          <Address><P type="MAC-Address">01-0C-CD-04-00-01</P><P type="APPID">4001</P></Address>
        </SMV>
      </ConnectedAP>
    </SubNetwork>
  </Communication>
  <IED name="A">
    <AccessPoint name="S1"><Server><LDevice inst="LD0">
      <LN0 lnClass="LLN0" inst="" lnType="Zero">
        <DataSet name="Set">
          <FCDA ldInst="LD0" prefix="Q0" lnClass="GGIO" lnInst="1" doName="Ind" daName="stVal" fc="ST"/>
          <FCDA ldInst="LD0" prefix="Q0" lnClass="GGIO" lnInst="1" doName="Ind" fc="ST"/>
          <FCDA ldInst="LD0" prefix="Q0" lnClass="GGIO" lnInst="1" doName="Phases.har" fc="MX"/>
          <FCDA ldInst="LD0" prefix="Q0" lnClass="GGIO" lnInst="1" doName="Phases.har(1)" daName="mag.i" fc="MX"/>
        </DataSet>
        <DataSet name="Samples">
          <FCDA ldInst="LD0" prefix="Q0" lnClass="GGIO" lnInst="1" doName="Amp" fc="MX"/>
        </DataSet>
        <DataSet name="Full">
          <FCDA ldInst="LD0" prefix="Q0" lnClass="GGIO" lnInst="1" doName="Texts" daName="few" fc="DC"/>
          <FCDA ldInst="LD0" prefix="Q0" lnClass="GGIO" lnInst="1" doName="Texts" daName="one" fc="DC"/>
        </DataSet>
        <ReportControl name="events" datSet="Set" confRev="1" buffered="true" bufTime="50"><OptFields seqNum="true" reasonCode="true"/></ReportControl>
        <GSEControl name="trip" datSet="Set" appID="Schütz" confRev="300"/>
        <GSEControl name="full" datSet="Full" appID="full" confRev="1"/>
        <SampledValueControl name="samples" datSet="Samples" smvID="AMU01" smpRate="4800" nofASDU="2" smpMod="SmpPerSec" confRev="7">
          <SmvOpts refreshTime="true" sampleRate="true" dataSet="true" synchSourceId="true"/>
        </SampledValueControl>
        <Private type="vendor"><GSEControl name="hidden"/></Private>
        <v:GSEControl name="foreign"/>
      </LN0>
      <LN prefix="Q0" lnClass="GGIO" inst="1" lnType="Generic"/>
    </LDevice></Server></AccessPoint>
  </IED>
  <IED name="B">
    <AccessPoint name="S1"><Server><LDevice inst="LD0">
      <LN0 lnClass="LLN0" inst="" lnType="Zero">
        <DataSet name="Set"><FCDA ldInst="LD0" lnClass="LLN0" doName="Ind" daName="q" fc="ST"/></DataSet>
        <DataSet name="Borrowed"><FCDA ldInst="LD0" prefix="Q0" lnClass="GGIO" lnInst="1" doName="Ind" fc="ST"/></DataSet>
        <GSEControl name="trip" datSet="Set" appID="B" confRev="1"/>
        <GSEControl name="broken" datSet="Borrowed" appID="B" confRev="1"/>
      </LN0>
    </LDevice></Server></AccessPoint>
  </IED>
  <DataTypeTemplates>
    <LNodeType id="Zero" lnClass="LLN0"><DO name="Ind" type="Status"/></LNodeType>
    <LNodeType id="Generic" lnClass="GGIO">
      <DO name="Ind" type="Status"/><DO name="Phases" type="Harmonics"/><DO name="Amp" type="Value"/><DO name="Texts" type="Texts"/>
    </LNodeType>
    <DOType id="Status" cdc="SPS">
      <DA name="stVal" fc="ST" bType="BOOLEAN"/><DA name="q" fc="ST" bType="Quality"/><DA name="t" fc="ST" bType="Timestamp"/>
      <DA name="d" fc="DC" bType="VisString255"/>
    </DOType>
    <DOType id="Harmonics" cdc="HMV"><SDO name="har" type="Value" count="maxPts"/><DA name="maxPts" fc="CF" bType="INT16U"><Val>3</Val></DA></DOType>
    <DOType id="Value" cdc="MV"><DA name="mag" fc="MX" bType="Struct" type="Analogue"/><DA name="q" fc="MX" bType="Quality"/></DOType>
    <DOType id="Texts" cdc="DPL"><DA name="few" fc="DC" bType="VisString255" count="5"/><DA name="one" fc="DC" bType="VisString64"/></DOType>
    <DAType id="Analogue"><BDA name="i" bType="INT32"/></DAType>
  </DataTypeTemplates>
</SCL>
