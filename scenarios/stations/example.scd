<?xml version="1.0" encoding="UTF-8"?>
<!-- A made-up station of 20 bays on one busbar. It is no real station, and no vendor's. -->
<SCL xmlns="http://www.iec.ch/61850/2003/SCL" version="2007" revision="B" release="4">
  <Header id="triptime example"/>
  <Substation name="Example"><VoltageLevel name="110kV" nomFreq="50"/></Substation>
  <Communication><SubNetwork name="ProcessBus">
    <ConnectedAP iedName="B01_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-01</P><P type="APPID">4001</P><P type="VLAN-ID">065</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B01_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-01</P><P type="APPID">8101</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B01_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-01</P><P type="APPID">0001</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B02_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-02</P><P type="APPID">4002</P><P type="VLAN-ID">066</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B02_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-02</P><P type="APPID">8102</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B02_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-02</P><P type="APPID">0002</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B03_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-03</P><P type="APPID">4003</P><P type="VLAN-ID">067</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B03_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-03</P><P type="APPID">8103</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B03_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-03</P><P type="APPID">0003</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B04_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-04</P><P type="APPID">4004</P><P type="VLAN-ID">068</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B04_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-04</P><P type="APPID">8104</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B04_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-04</P><P type="APPID">0004</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B05_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-05</P><P type="APPID">4005</P><P type="VLAN-ID">069</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B05_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-05</P><P type="APPID">8105</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B05_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-05</P><P type="APPID">0005</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B06_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-06</P><P type="APPID">4006</P><P type="VLAN-ID">06A</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B06_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-06</P><P type="APPID">8106</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B06_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-06</P><P type="APPID">0006</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B07_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-07</P><P type="APPID">4007</P><P type="VLAN-ID">06B</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B07_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-07</P><P type="APPID">8107</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B07_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-07</P><P type="APPID">0007</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B08_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-08</P><P type="APPID">4008</P><P type="VLAN-ID">06C</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B08_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-08</P><P type="APPID">8108</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B08_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-08</P><P type="APPID">0008</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B09_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-09</P><P type="APPID">4009</P><P type="VLAN-ID">06D</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B09_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-09</P><P type="APPID">8109</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B09_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-09</P><P type="APPID">0009</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B10_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-0A</P><P type="APPID">400A</P><P type="VLAN-ID">06E</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B10_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-0A</P><P type="APPID">810A</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B10_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-0A</P><P type="APPID">000A</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B11_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-0B</P><P type="APPID">400B</P><P type="VLAN-ID">06F</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B11_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-0B</P><P type="APPID">810B</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B11_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-0B</P><P type="APPID">000B</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B12_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-0C</P><P type="APPID">400C</P><P type="VLAN-ID">070</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B12_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-0C</P><P type="APPID">810C</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B12_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-0C</P><P type="APPID">000C</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B13_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-0D</P><P type="APPID">400D</P><P type="VLAN-ID">071</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B13_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-0D</P><P type="APPID">810D</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B13_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-0D</P><P type="APPID">000D</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B14_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-0E</P><P type="APPID">400E</P><P type="VLAN-ID">072</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B14_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-0E</P><P type="APPID">810E</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B14_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-0E</P><P type="APPID">000E</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B15_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-0F</P><P type="APPID">400F</P><P type="VLAN-ID">073</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B15_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-0F</P><P type="APPID">810F</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B15_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-0F</P><P type="APPID">000F</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B16_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-10</P><P type="APPID">4010</P><P type="VLAN-ID">074</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B16_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-10</P><P type="APPID">8110</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B16_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-10</P><P type="APPID">0010</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B17_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-11</P><P type="APPID">4011</P><P type="VLAN-ID">075</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B17_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-11</P><P type="APPID">8111</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B17_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-11</P><P type="APPID">0011</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B18_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-12</P><P type="APPID">4012</P><P type="VLAN-ID">076</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B18_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-12</P><P type="APPID">8112</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B18_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-12</P><P type="APPID">0012</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B19_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-13</P><P type="APPID">4013</P><P type="VLAN-ID">077</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B19_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-13</P><P type="APPID">8113</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B19_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-13</P><P type="APPID">0013</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B20_MU" apName="P1"><SMV ldInst="MU" cbName="Samples"><Address><P type="MAC-Address">01-0C-CD-04-00-14</P><P type="APPID">4014</P><P type="VLAN-ID">078</P><P type="VLAN-PRIORITY">4</P></Address></SMV></ConnectedAP>
    <ConnectedAP iedName="B20_PROT" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-14</P><P type="APPID">8114</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="B20_BCU" apName="P1"><GSE ldInst="CTRL" cbName="Position"><Address><P type="MAC-Address">01-0C-CD-01-00-14</P><P type="APPID">0014</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">4</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
    <ConnectedAP iedName="BUSBAR" apName="P1"><GSE ldInst="PROT" cbName="Trip"><Address><P type="MAC-Address">01-0C-CD-01-01-FF</P><P type="APPID">81FF</P><P type="VLAN-ID">00A</P><P type="VLAN-PRIORITY">6</P></Address><MinTime unit="s" multiplier="m">2</MinTime><MaxTime unit="s" multiplier="m">1000</MaxTime></GSE></ConnectedAP>
  </SubNetwork></Communication>
  <IED name="B01_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B01MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B01_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B01Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B01_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B01_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B01_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B01Position" confRev="1"/>
      <Inputs><ExtRef iedName="B01_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B02_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B02_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B02MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B02_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B02Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B02_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B02_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B02_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B02Position" confRev="1"/>
      <Inputs><ExtRef iedName="B02_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B01_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B03_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B03_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B03MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B03_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B03Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B03_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B03_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B03_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B03Position" confRev="1"/>
      <Inputs><ExtRef iedName="B03_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B02_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B04_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B04_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B04MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B04_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B04Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B04_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B04_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B04_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B04Position" confRev="1"/>
      <Inputs><ExtRef iedName="B04_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B03_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B05_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B05_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B05MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B05_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B05Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B05_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B05_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B05_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B05Position" confRev="1"/>
      <Inputs><ExtRef iedName="B05_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B04_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B06_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B06_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B06MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B06_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B06Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B06_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B06_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B06_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B06Position" confRev="1"/>
      <Inputs><ExtRef iedName="B06_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B05_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B07_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B07_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B07MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B07_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B07Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B07_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B07_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B07_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B07Position" confRev="1"/>
      <Inputs><ExtRef iedName="B07_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B06_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B08_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B08_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B08MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B08_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B08Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B08_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B08_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B08_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B08Position" confRev="1"/>
      <Inputs><ExtRef iedName="B08_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B07_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B09_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B09_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B09MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B09_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B09Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B09_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B09_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B09_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B09Position" confRev="1"/>
      <Inputs><ExtRef iedName="B09_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B08_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B10_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B10_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B10MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B10_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B10Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B10_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B10_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B10_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B10Position" confRev="1"/>
      <Inputs><ExtRef iedName="B10_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B09_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B11_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B11_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B11MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B11_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B11Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B11_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B11_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B11_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B11Position" confRev="1"/>
      <Inputs><ExtRef iedName="B11_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B10_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B12_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B12_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B12MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B12_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B12Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B12_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B12_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B12_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B12Position" confRev="1"/>
      <Inputs><ExtRef iedName="B12_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B11_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B13_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B13_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B13MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B13_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B13Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B13_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B13_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B13_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B13Position" confRev="1"/>
      <Inputs><ExtRef iedName="B13_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B12_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B14_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B14_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B14MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B14_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B14Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B14_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B14_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B14_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B14Position" confRev="1"/>
      <Inputs><ExtRef iedName="B14_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B13_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B15_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B15_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B15MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B15_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B15Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B15_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B15_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B15_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B15Position" confRev="1"/>
      <Inputs><ExtRef iedName="B15_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B14_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B16_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B16_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B16MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B16_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B16Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B16_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B16_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B16_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B16Position" confRev="1"/>
      <Inputs><ExtRef iedName="B16_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B15_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B17_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B17_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B17MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B17_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B17Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B17_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B17_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B17_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B17Position" confRev="1"/>
      <Inputs><ExtRef iedName="B17_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B16_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B18_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B18_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B18MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B18_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B18Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B18_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B18_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B18_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B18Position" confRev="1"/>
      <Inputs><ExtRef iedName="B18_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B17_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B19_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B19_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B19MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B19_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B19Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B19_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B19_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B19_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B19Position" confRev="1"/>
      <Inputs><ExtRef iedName="B19_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B18_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="B20_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B20_MU" desc="Merging unit"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="MU">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Samples"><FCDA ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="2" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="3" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TCTR" lnInst="4" doName="AmpSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="1" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="2" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="3" doName="VolSv" fc="MX"/><FCDA ldInst="MU" lnClass="TVTR" lnInst="4" doName="VolSv" fc="MX"/></DataSet>
      <SampledValueControl name="Samples" datSet="Samples" smvID="B20MU01" confRev="1" smpRate="80" nofASDU="1"><SmvOpts/></SampledValueControl>
    </LN0>
    <LN lnClass="TCTR" inst="1" lnType="TCTR"/><LN lnClass="TCTR" inst="2" lnType="TCTR"/><LN lnClass="TCTR" inst="3" lnType="TCTR"/><LN lnClass="TCTR" inst="4" lnType="TCTR"/><LN lnClass="TVTR" inst="1" lnType="TVTR"/><LN lnClass="TVTR" inst="2" lnType="TVTR"/><LN lnClass="TVTR" inst="3" lnType="TVTR"/><LN lnClass="TVTR" inst="4" lnType="TVTR"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B20_PROT" desc="Protection relay"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="B20Trip" confRev="1"/>
      <Inputs><ExtRef iedName="B20_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B20_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/></Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="B20_BCU" desc="Breaker controller"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="CTRL">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Position"><FCDA ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="1" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="2" doName="Pos" fc="ST"/><FCDA ldInst="CTRL" lnClass="XSWI" lnInst="3" doName="Pos" fc="ST"/></DataSet>
      <GSEControl name="Position" datSet="Position" appID="B20Position" confRev="1"/>
      <Inputs><ExtRef iedName="B20_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="BUSBAR" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B19_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/></Inputs>
    </LN0>
    <LN lnClass="XCBR" inst="1" lnType="XCBR"/><LN lnClass="XSWI" inst="1" lnType="XSWI"/><LN lnClass="XSWI" inst="2" lnType="XSWI"/><LN lnClass="XSWI" inst="3" lnType="XSWI"/>
  </LDevice></Server></AccessPoint></IED>
  <IED name="BUSBAR" desc="Busbar protection"><AccessPoint name="P1"><Server><Authentication/><LDevice inst="PROT">
    <LN0 lnClass="LLN0" inst="" lnType="LLN0">
      <DataSet name="Trip"><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="2" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="3" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="3" doName="Tr" daName="q" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="4" doName="Tr" daName="general" fc="ST"/><FCDA ldInst="PROT" lnClass="PTRC" lnInst="4" doName="Tr" daName="q" fc="ST"/></DataSet>
      <GSEControl name="Trip" datSet="Trip" appID="BusbarTrip" confRev="1"/>
      <Inputs>
        <ExtRef iedName="B01_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B01_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B01_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B02_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B02_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B02_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B03_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B03_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B03_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B04_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B04_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B04_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B05_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B05_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B05_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B06_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B06_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B06_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B07_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B07_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B07_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B08_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B08_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B08_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B09_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B09_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B09_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B10_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B10_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B10_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B11_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B11_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B11_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B12_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B12_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B12_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B13_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B13_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B13_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B14_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B14_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B14_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B15_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B15_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B15_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B16_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B16_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B16_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B17_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B17_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B17_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B18_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B18_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B18_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B19_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B19_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B19_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
        <ExtRef iedName="B20_MU" ldInst="MU" lnClass="TCTR" lnInst="1" doName="AmpSv" serviceType="SMV" srcCBName="Samples"/><ExtRef iedName="B20_PROT" ldInst="PROT" lnClass="PTRC" lnInst="1" doName="Tr" daName="general" serviceType="GOOSE" srcCBName="Trip"/><ExtRef iedName="B20_BCU" ldInst="CTRL" lnClass="XCBR" lnInst="1" doName="Pos" daName="stVal" serviceType="GOOSE" srcCBName="Position"/>
      </Inputs>
    </LN0>
    <LN lnClass="PTRC" inst="1" lnType="PTRC"/><LN lnClass="PTRC" inst="2" lnType="PTRC"/><LN lnClass="PTRC" inst="3" lnType="PTRC"/><LN lnClass="PTRC" inst="4" lnType="PTRC"/>
  </LDevice></Server></AccessPoint></IED>
  <DataTypeTemplates>
    <LNodeType id="LLN0" lnClass="LLN0"><DO name="Beh" type="ENS"/></LNodeType>
    <LNodeType id="TCTR" lnClass="TCTR"><DO name="AmpSv" type="SAV"/></LNodeType>
    <LNodeType id="TVTR" lnClass="TVTR"><DO name="VolSv" type="SAV"/></LNodeType>
    <LNodeType id="PTRC" lnClass="PTRC"><DO name="Tr" type="ACT"/></LNodeType>
    <LNodeType id="XCBR" lnClass="XCBR"><DO name="Pos" type="DPC"/></LNodeType>
    <LNodeType id="XSWI" lnClass="XSWI"><DO name="Pos" type="DPC"/></LNodeType>
    <DOType id="ENS" cdc="ENS"><DA name="stVal" fc="ST" bType="INT8"/></DOType>
    <DOType id="SAV" cdc="SAV"><DA name="instMag" fc="MX" bType="Struct" type="AnalogueValue"/><DA name="q" fc="MX" bType="Quality"/></DOType>
    <DOType id="ACT" cdc="ACT"><DA name="general" fc="ST" bType="BOOLEAN"/><DA name="q" fc="ST" bType="Quality"/><DA name="t" fc="ST" bType="Timestamp"/></DOType>
    <DOType id="DPC" cdc="DPC"><DA name="stVal" fc="ST" bType="Dbpos"/><DA name="q" fc="ST" bType="Quality"/><DA name="t" fc="ST" bType="Timestamp"/></DOType>
    <DAType id="AnalogueValue"><BDA name="i" bType="INT32"/></DAType>
  </DataTypeTemplates>
</SCL>
